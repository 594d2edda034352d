#include "fuzz/campaign/database.h"

#include <fmt/format.h>
#include <sqlite3.h>

namespace strain {
namespace {

/// A report may be reading while a campaign writes.
constexpr int busy_milliseconds = 60'000;

int bind(sqlite3_stmt* statement, int position, const Database::Value& value) {
  if (const auto* number = std::get_if<int64_t>(&value))
    return sqlite3_bind_int64(statement, position, *number);
  if (const auto* blob = std::get_if<Database::Blob>(&value))
    return sqlite3_bind_blob64(statement, position, blob->bytes.data(), blob->bytes.size(),
                               nullptr);
  const auto& text = std::get<std::string>(value);
  return sqlite3_bind_text64(statement, position, text.data(), text.size(), nullptr, SQLITE_UTF8);
}

}  // namespace

int64_t Database::Row::integer(int column) const {
  return sqlite3_column_int64(statement_, column);
}

std::string Database::Row::text(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return bytes == nullptr ? "" : std::string(bytes, sqlite3_column_bytes(statement_, column));
}

// A relative path could be taken for a URI.
Database::Database(std::filesystem::path path)
    : path_(std::move(path)), connection_(connect(std::filesystem::absolute(path_))) {
  // With less, a commit that has returned could be undone by a power cut.
  run("PRAGMA synchronous = EXTRA");
}

Database::Connection Database::connect(const std::string& name) const {
  sqlite3* opened = nullptr;
  const int status = sqlite3_open(name.c_str(), &opened);
  Connection connection(opened, sqlite3_close);
  if (status != SQLITE_OK)
    throw EnvironmentError(
        fmt::format("cannot use {}: {}", path_.string(), sqlite3_errstr(status)));
  sqlite3_busy_timeout(opened, busy_milliseconds);
  return connection;
}

void Database::detach() {
  Connection copy = connect(":memory:");
  sqlite3_backup* backup = sqlite3_backup_init(copy.get(), "main", connection_.get(), "main");
  sqlite3_backup_step(backup, -1);
  check(sqlite3_backup_finish(backup));
  connection_ = std::move(copy);
}

InputError Database::damage(std::string_view cause) const {
  return InputError(fmt::format("it is damaged: {}. Put back a copy of this file. Without one, "
                                "start a campaign in another folder, and give it this one's "
                                "findings with --from",
                                cause))
      .in_file(path_.string());
}

void Database::check(int status) const {
  if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) return;
  const std::string cause = sqlite3_errmsg(connection_.get());
  if (status == SQLITE_NOTADB || status == SQLITE_CORRUPT || status == SQLITE_ERROR)
    throw damage(cause);
  throw EnvironmentError(fmt::format("cannot use {}: {}", path_.string(), cause));
}

void Database::check_integrity() {
  transaction([&] {
    run("PRAGMA quick_check(1)", {}, [&](const Row& row) {
      if (row.text(0) != "ok") throw damage("SQLite's check of its pages fails");
    });
    // SQLite reads zeros for what is missing of the last page.
    if (std::filesystem::file_size(path_) % number("PRAGMA page_size") != 0)
      throw damage("it is cut short");
  });
}

void Database::run(const std::string& sql, std::initializer_list<Value> values,
                   const std::function<void(const Row&)>& on_row) {
  sqlite3_stmt* statement = nullptr;
  check(sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &statement, nullptr));
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner(statement, sqlite3_finalize);
  int position = 0;
  for (const Value& value : values) check(bind(statement, ++position, value));
  int status = sqlite3_step(statement);
  for (; status == SQLITE_ROW; status = sqlite3_step(statement)) {
    if (on_row) on_row(Row(statement));
  }
  check(status);
}

int64_t Database::number(const std::string& sql, std::initializer_list<Value> values) {
  int64_t result = 0;
  run(sql, values, [&](const Row& row) { result = row.integer(0); });
  return result;
}

void Database::transaction(const std::function<void()>& work) {
  if (sqlite3_get_autocommit(connection_.get()) == 0) return work();
  run("BEGIN");
  try {
    work();
    run("COMMIT");
  } catch (...) {
    sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

}  // namespace strain
