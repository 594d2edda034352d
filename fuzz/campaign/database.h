// SQLite, as much of it as a campaign's memory needs.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <variant>

struct sqlite3;
struct sqlite3_stmt;

namespace strain {

/// Its methods throw InputError when the file is damaged, and else EnvironmentError.
class Database {
 public:
  using Value = std::variant<int64_t, std::string>;

  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    int64_t integer(int column) const;
    std::string text(int column) const;

   private:
    sqlite3_stmt* statement_;
  };

  /// Creates the file if it is missing.
  explicit Database(std::filesystem::path path);

  /// One statement, with a `?` for each of the values.
  void run(const std::string& sql, std::initializer_list<Value> values = {},
           const std::function<void(const Row&)>& on_row = {});

  /// All that `work` does takes effect, or none of it.
  void transaction(const std::function<void()>& work);

  const std::filesystem::path& path() const { return path_; }

 private:
  void check(int status) const;

  std::filesystem::path path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
};

}  // namespace strain
