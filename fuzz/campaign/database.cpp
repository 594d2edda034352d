#include "fuzz/campaign/database.h"

#include <fmt/format.h>
#include <sqlite3.h>

#include "graph/error.h"

namespace strain {
namespace {

/// A report may be reading while a campaign writes.
constexpr int busy_milliseconds = 60'000;

}  // namespace

int64_t Database::Row::integer(int column) const {
  return sqlite3_column_int64(statement_, column);
}

std::string Database::Row::text(int column) const {
  const unsigned char* text = sqlite3_column_text(statement_, column);
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

Database::Database(std::filesystem::path path)
    : path_(std::move(path)), connection_(nullptr, sqlite3_close) {
  sqlite3* connection = nullptr;
  // A relative path could be taken for a URI.
  const int status = sqlite3_open(std::filesystem::absolute(path_).c_str(), &connection);
  connection_.reset(connection);
  check(status);
  sqlite3_busy_timeout(connection, busy_milliseconds);
}

void Database::check(int status) const {
  if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) return;
  const std::string cause = sqlite3_errmsg(connection_.get());
  if (status == SQLITE_NOTADB || status == SQLITE_CORRUPT || status == SQLITE_ERROR)
    throw InputError("it is damaged: " + cause).in_file(path_.string());
  throw EnvironmentError(fmt::format("cannot use {}: {}", path_.string(), cause));
}

void Database::run(const std::string& sql, std::initializer_list<Value> values,
                   const std::function<void(const Row&)>& on_row) {
  sqlite3_stmt* statement = nullptr;
  check(sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &statement, nullptr));
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner(statement, sqlite3_finalize);
  int position = 0;
  for (const Value& value : values) {
    ++position;
    const auto* text = std::get_if<std::string>(&value);
    check(text != nullptr ? sqlite3_bind_text(statement, position, text->c_str(), -1, nullptr)
                          : sqlite3_bind_int64(statement, position, std::get<int64_t>(value)));
  }
  int status = sqlite3_step(statement);
  for (; status == SQLITE_ROW; status = sqlite3_step(statement)) {
    if (on_row) on_row(Row(statement));
  }
  check(status);
}

void Database::transaction(const std::function<void()>& work) {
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
