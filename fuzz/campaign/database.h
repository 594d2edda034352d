// SQLite, as much of it as a campaign's memory needs.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

#include "graph/error.h"

struct sqlite3;
struct sqlite3_stmt;

namespace strain {

/// Its methods throw InputError when the file is damaged, and else EnvironmentError.
class Database {
 public:
  struct Blob {
    std::string_view bytes;
  };
  using Value = std::variant<int64_t, std::string, Blob>;

  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    int64_t integer(int column) const;
    /// Of a blob too.
    std::string text(int column) const;

   private:
    sqlite3_stmt* statement_;
  };

  /// Creates the file if it is missing. Each transaction is synced.
  explicit Database(std::filesystem::path path);

  /// From here on, changes go to a copy in memory, and the file stays as it is.
  void detach();

  /// One statement, with a `?` for each of the values.
  void run(const std::string& sql, std::initializer_list<Value> values = {},
           const std::function<void(const Row&)>& on_row = {});
  /// The first column of its last row, or 0.
  int64_t number(const std::string& sql, std::initializer_list<Value> values = {});

  /// All that `work` does takes effect, or none of it. Within another transaction, it is a part.
  void transaction(const std::function<void()>& work);

  /// Reads the whole file, and throws if any of it is damaged or missing.
  void check_integrity();
  /// Names the file, and says what to do.
  InputError damage(std::string_view cause) const;

 private:
  using Connection = std::unique_ptr<sqlite3, int (*)(sqlite3*)>;

  Connection connect(const std::string& name) const;
  void check(int status) const;

  std::filesystem::path path_;
  Connection connection_;
};

}  // namespace strain
