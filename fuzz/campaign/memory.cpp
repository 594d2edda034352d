#include "fuzz/campaign/memory.h"

#include <array>

#include "graph/error.h"
#include "reports/json.h"

namespace strain {
namespace {

using Row = Database::Row;

constexpr int memory_format = 1;
constexpr std::array tables = {
    "CREATE TABLE runs (id TEXT PRIMARY KEY, batch INTEGER, merged INTEGER, started INTEGER, "
    "record TEXT)",
    "CREATE TABLE findings (id TEXT PRIMARY KEY, status TEXT, reported INTEGER, title TEXT)",
    "CREATE TABLE events (finding TEXT, time INTEGER, run TEXT, status TEXT, release TEXT)",
    "CREATE TABLE hits (finding TEXT, run TEXT, kind TEXT, count INTEGER, "
    "PRIMARY KEY (finding, run, kind))"};

}  // namespace

Memory::Memory(const std::filesystem::path& folder) : database_(path_in(folder)) {
  if (format() > memory_format)
    throw InputError("a later Strain wrote this campaign").in_file(database_.path().string());
}

std::filesystem::path Memory::path_in(const std::filesystem::path& folder) {
  return folder / "memory.sqlite";
}

/// It is 0 until the first save.
int64_t Memory::format() {
  int64_t version = 0;
  database_.run("PRAGMA user_version", {}, [&](const Row& row) { version = row.integer(0); });
  return version;
}

std::vector<Run> Memory::runs() {
  std::vector<Run> runs;
  if (format() == 0) return runs;
  const auto read = [&](const Row& row) {
    Run& run = runs.emplace_back(run_from_json(nlohmann::json::parse(row.text(4))));
    run.id = row.text(0);
    run.batch = row.integer(1);
    run.is_merged = row.integer(2) != 0;
    run.started = row.integer(3);
  };
  try {
    database_.run("SELECT id, batch, merged, started, record FROM runs ORDER BY batch, started", {},
                  read);
  } catch (const nlohmann::json::exception& error) {
    throw InputError(std::string("it is damaged: ") + error.what())
        .in_file(database_.path().string());
  }
  return runs;
}

bool Memory::recall(Finding& finding) {
  if (format() == 0) return false;
  std::optional<Standing> standing;
  database_.run("SELECT status, reported FROM findings WHERE id = ?", {finding.id},
                [&](const Row& row) {
                  standing = standing_named(row.text(0));
                  finding.is_reported = row.integer(1) != 0;
                });
  if (!standing) return false;
  finding.is_new =
      !finding.is_fixed() && (standing == Standing::New || standing == Standing::Returned);
  database_.run("SELECT time, run, status, release FROM events WHERE finding = ? ORDER BY rowid",
                {finding.id}, [&](const Row& row) {
                  finding.history.push_back({row.integer(0), row.text(1),
                                             standing_named(row.text(2)).value_or(Standing::New),
                                             row.text(3)});
                });
  finding.hits.clear();
  database_.run("SELECT run, kind, count FROM hits WHERE finding = ?", {finding.id},
                [&](const Row& row) {
                  finding.hits_by_run[row.text(0)][row.text(1)] = row.integer(2);
                  finding.hits[row.text(1)] += row.integer(2);
                });
  return true;
}

void Memory::save(std::span<const Run> runs, std::span<const Finding> findings) {
  database_.transaction([&] {
    if (format() == 0) {
      for (const char* table : tables) database_.run(table);
      database_.run("PRAGMA user_version = " + std::to_string(memory_format));
    }
    for (const Run& run : runs) {
      database_.run(
          "REPLACE INTO runs VALUES (?, ?, ?, ?, ?)",
          {run.id, run.batch, int64_t{run.is_merged ? 1 : 0}, run.started,
           run_to_json(run).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)});
    }
    for (const Finding& finding : findings) save_finding(finding);
  });
}

void Memory::mark_reported() { database_.run("UPDATE findings SET reported = 1"); }

void Memory::save_finding(const Finding& finding) {
  database_.run("REPLACE INTO findings VALUES (?, ?, ?, ?)",
                {finding.id, std::string(name_of(finding.standing())),
                 int64_t{finding.is_reported ? 1 : 0}, finding.title()});
  database_.run("DELETE FROM events WHERE finding = ?", {finding.id});
  for (const Event& event : finding.history) {
    database_.run(
        "INSERT INTO events VALUES (?, ?, ?, ?, ?)",
        {finding.id, event.time, event.run, std::string(name_of(event.standing)), event.release});
  }
  database_.run("DELETE FROM hits WHERE finding = ?", {finding.id});
  for (const auto& [run, counts] : finding.hits_by_run) {
    for (const auto& [kind, count] : counts)
      database_.run("INSERT INTO hits VALUES (?, ?, ?, ?)", {finding.id, run, kind, count});
  }
}

}  // namespace strain
