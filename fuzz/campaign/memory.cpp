#include "fuzz/campaign/memory.h"

#include <algorithm>
#include <array>

#include "fuzz/campaign/signature.h"
#include "graph/edits.h"
#include "graph/parser.h"
#include "graph/printer.h"
#include "graph/safetensors.h"
#include "graph/seal.h"
#include "reports/json.h"

namespace strain {
namespace {

using Json = nlohmann::json;
using Row = Database::Row;

constexpr std::array schema = {
    "TABLE IF NOT EXISTS runs (id TEXT PRIMARY KEY, batch INTEGER, merged INTEGER, "
    "started INTEGER, record TEXT)",
    "TABLE IF NOT EXISTS findings (id TEXT PRIMARY KEY, status TEXT, reported INTEGER, title TEXT)",
    "TABLE IF NOT EXISTS events (finding TEXT, time INTEGER, run TEXT, status TEXT, release TEXT)",
    "TABLE IF NOT EXISTS hits (finding TEXT, run TEXT, kind TEXT, count INTEGER, "
    "PRIMARY KEY (finding, run, kind))",
    "INDEX events_by_finding ON events (finding)",
    "TABLE campaign (record TEXT)",
    "TABLE graphs (id TEXT PRIMARY KEY, text TEXT, recordings BLOB)",
    "TABLE records (finding TEXT PRIMARY KEY, record TEXT, shown INTEGER DEFAULT 0)",
    "TABLE failures (id TEXT PRIMARY KEY, fate TEXT, finding TEXT, graph TEXT, reduced TEXT, "
    "record TEXT)",
    "INDEX failures_by_finding ON failures (finding)"};
constexpr std::array<std::string_view, 3> fate_names = {"waiting", "did not repeat", "filed"};

std::string dump(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

int64_t as_integer(bool flag) { return flag ? 1 : 0; }

Suspect::Fate fate_named(const std::string& name) {
  const auto* found = std::ranges::find(fate_names, name);
  return static_cast<Suspect::Fate>(found == fate_names.end() ? 0 : found - fate_names.begin());
}

Json to_json(const Origin& origin) {
  return {{"seed", origin.seed}, {"index", origin.index}, {"file", origin.file}};
}

Origin origin_from(const Json& json) {
  return {json.at("seed"), json.at("index"), json.at("file")};
}

/// Its text and its recordings.
std::pair<std::string, std::string> packed(const Graph& given) {
  Graph graph = without_remarks(given);
  drop_unused_recordings(graph);
  if (graph.recordings.empty()) return {print_graph(graph), ""};
  graph.recordings_file = "recordings.safetensors";
  return {print_graph(graph), print_safetensors(graph.recordings)};
}

std::string id_of(const std::pair<std::string, std::string>& parts) {
  return digest_of(parts.first + digest_of(parts.second));
}

}  // namespace

std::string id_of(const Graph& graph) { return id_of(packed(graph)); }

bool has_lower_number(const Finding& one, const Finding& other) {
  return std::pair(one.id.size(), one.id) < std::pair(other.id.size(), other.id);
}

Memory::Memory(const std::filesystem::path& folder) : database_(path_in(folder)) {
  database_.check_integrity();
}

std::filesystem::path Memory::path_in(const std::filesystem::path& folder) {
  return folder / "memory.sqlite";
}

template <typename Read>
void Memory::read(const std::string& sql, std::initializer_list<Database::Value> values,
                  const Read& read) {
  try {
    database_.run(sql, values, read);
  } catch (const Json::exception& error) {
    throw database_.damage(error.what());
  }
}

int64_t Memory::format() {
  const int64_t version = database_.number("PRAGMA user_version");
  if (version > campaign_format) throw InputError("a later Strain wrote this campaign");
  if (version == 0 && database_.number("SELECT count(*) FROM sqlite_schema") > 0)
    throw InputError("this folder's memory.sqlite is another program's; choose another folder");
  return version;
}

void Memory::create() {
  for (const std::string definition : schema) database_.run("CREATE " + definition);
  database_.run("PRAGMA user_version = " + std::to_string(campaign_format));
}

CampaignState Memory::state() {
  CampaignState state;
  read("SELECT record FROM campaign", {}, [&](const Row& row) {
    const Json json = Json::parse(row.text(0));
    state = {json.at("target"),    json.at("target_path"),  {},
             json.at("positions"), json.at("last_finding"), json.at("has_old_files")};
    if (json.contains("seed")) state.seed = json["seed"].get<uint64_t>();
  });
  return state;
}

void Memory::save(const CampaignState& state) {
  Json json = {{"target", state.target},
               {"target_path", state.target_path},
               {"positions", state.positions},
               {"last_finding", state.last_finding},
               {"has_old_files", state.has_old_files}};
  if (state.seed) json["seed"] = *state.seed;
  database_.run("REPLACE INTO campaign (rowid, record) VALUES (1, ?)", {dump(json)});
}

std::vector<Run> Memory::runs() {
  std::vector<Run> runs;
  read("SELECT id, batch, merged, started, record FROM runs ORDER BY batch, started", {},
       [&](const Row& row) {
         Run& run = runs.emplace_back(run_from_json(Json::parse(row.text(4))));
         run.id = row.text(0);
         run.batch = row.integer(1);
         run.is_merged = row.integer(2) != 0;
         run.started = row.integer(3);
       });
  return runs;
}

void Memory::save(const Run& run) {
  database_.run(
      "REPLACE INTO runs VALUES (?, ?, ?, ?, ?)",
      {run.id, run.batch, as_integer(run.is_merged), run.started, dump(run_to_json(run))});
}

std::string Memory::put(const Graph& graph) {
  const auto parts = packed(graph);
  std::string id = id_of(parts);
  database_.run("INSERT OR IGNORE INTO graphs VALUES (?, ?, ?)",
                {id, parts.first, Database::Blob{parts.second}});
  return id;
}

std::shared_ptr<const Graph> Memory::graph(const std::string& id) {
  std::shared_ptr<Graph> graph;
  database_.run("SELECT text, recordings FROM graphs WHERE id = ?", {id}, [&](const Row& row) {
    const std::pair parts(row.text(0), row.text(1));
    if (id_of(parts) != id) return;
    graph = std::make_shared<Graph>(parse_graph(parts.first));
    if (!parts.second.empty()) graph->recordings = parse_safetensors(parts.second);
  });
  if (!graph) throw database_.damage("a graph is missing, or has changed");
  return graph;
}

std::vector<Finding> Memory::findings() {
  std::vector<Finding> findings;
  read("SELECT finding, record FROM records", {}, [&](const Row& row) {
    const Json json = Json::parse(row.text(1));
    Finding& finding =
        findings.emplace_back(Finding{row.text(0), subject_from_json(json.at("subject"))});
    json.at("link").get_to(finding.link);
    finding.original = graph(json.at("original"));
    json.at("reproducers").get_to(finding.reproducers);
    json.at("reproducer_error").get_to(finding.reproducer_error);
    if (json.contains("mark")) finding.mark = mark_from_json(json["mark"]);
    finding.split_off = json.value("split_off", finding.split_off);
    for (const Json& stored : json.at("variants")) {
      Variant& variant = finding.variants.emplace_back(Variant{verdict_from_json(stored),
                                                               graph(stored.at("graph")),
                                                               origin_from(stored.at("origin")),
                                                               stored.at("reduced"),
                                                               {},
                                                               stored.at("failed_at"),
                                                               stored.at("fixed_at"),
                                                               stored.at("clean_runs")});
      for (const Json& subject : stored.at("shown_by"))
        variant.shown_by.push_back(subject_from_json(subject));
      variant.signature = signature_of(*variant.graph, variant.verdict);
    }
    if (finding.variants.empty()) throw database_.damage("a finding has no graph");
  });
  std::ranges::sort(findings, has_lower_number);
  recall(findings);
  return findings;
}

void Memory::recall(std::vector<Finding>& findings) {
  for (Finding& finding : findings) {
    database_.run(
        "SELECT status, reported FROM findings WHERE id = ?", {finding.id}, [&](const Row& row) {
          const std::optional<Standing> standing = standing_named(row.text(0));
          finding.is_new =
              !finding.is_fixed() && (standing == Standing::New || standing == Standing::Returned);
          finding.is_reported = row.integer(1) != 0;
        });
    database_.run("SELECT time, run, status, release FROM events WHERE finding = ? ORDER BY rowid",
                  {finding.id}, [&](const Row& row) {
                    finding.history.push_back({row.integer(0), row.text(1),
                                               standing_named(row.text(2)).value_or(Standing::New),
                                               row.text(3)});
                  });
    database_.run("SELECT run, kind, count FROM hits WHERE finding = ?", {finding.id},
                  [&](const Row& row) {
                    finding.hits_by_run[row.text(0)][row.text(1)] = row.integer(2);
                    finding.hits[row.text(1)] += row.integer(2);
                  });
  }
}

void Memory::save(const Finding& finding) {
  database_.transaction([&] {
    Json json = {{"subject", subject_to_json(finding.subject)},
                 {"link", finding.link},
                 {"original", put(*finding.original)},
                 {"reproducers", finding.reproducers},
                 {"reproducer_error", finding.reproducer_error},
                 {"mark", mark_to_json(finding.mark)},
                 {"split_off", finding.split_off}};
    for (const Variant& variant : finding.variants) {
      Json& stored = json["variants"].emplace_back(verdict_to_json(variant.verdict));
      stored.update({{"graph", put(*variant.graph)},
                     {"origin", to_json(variant.origin)},
                     {"reduced", variant.is_reduced},
                     {"shown_by", Json::array()},
                     {"failed_at", variant.failed_at},
                     {"fixed_at", variant.fixed_at},
                     {"clean_runs", variant.clean_runs}});
      for (const Subject& subject : variant.shown_by)
        stored["shown_by"].push_back(subject_to_json(subject));
    }
    database_.run(
        "INSERT INTO records (finding, record) VALUES (?, ?) "
        "ON CONFLICT DO UPDATE SET record = excluded.record",
        {finding.id, dump(json)});
    database_.run("REPLACE INTO findings VALUES (?, ?, ?, ?)",
                  {finding.id, std::string(name_of(finding.standing())),
                   as_integer(finding.is_reported), finding.title()});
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
  });
}

void Memory::remove(const Finding& finding) {
  database_.transaction([&] {
    database_.run("DELETE FROM findings WHERE id = ?", {finding.id});
    database_.run("UPDATE failures SET finding = '' WHERE finding = ?", {finding.id});
    for (const std::string table : {"records", "events", "hits"})
      database_.run("DELETE FROM " + table + " WHERE finding = ?", {finding.id});
  });
}

void Memory::mark_reported() { database_.run("UPDATE findings SET reported = 1"); }

std::set<std::string> Memory::shown_findings() {
  std::set<std::string> ids;
  database_.run("SELECT finding FROM records WHERE shown", {},
                [&](const Row& row) { ids.insert(row.text(0)); });
  return ids;
}

void Memory::mark_shown(const std::string& finding) {
  database_.run("UPDATE records SET shown = 1 WHERE finding = ? AND NOT shown", {finding});
}

std::vector<std::pair<std::string, Suspect::Fate>> Memory::fates() {
  std::vector<std::pair<std::string, Suspect::Fate>> fates;
  database_.run("SELECT id, fate FROM failures ORDER BY rowid", {},
                [&](const Row& row) { fates.emplace_back(row.text(0), fate_named(row.text(1))); });
  return fates;
}

Suspect Memory::suspect(const std::string& id) {
  Suspect suspect;
  read("SELECT fate, finding, graph, reduced, record FROM failures WHERE id = ?", {id},
       [&](const Row& row) {
         const Json json = Json::parse(row.text(4));
         suspect = {{*graph(row.text(2)), verdict_from_json(json)},
                    origin_from(json.at("origin")),
                    json.at("branch"),
                    id,
                    json.at("run"),
                    json.at("time"),
                    fate_named(row.text(0)),
                    row.text(1)};
         if (json.contains("reduced"))
           suspect.reduced = {*graph(row.text(3)), verdict_from_json(json["reduced"])};
       });
  return suspect;
}

void Memory::save(const Suspect& suspect) {
  database_.transaction([&] {
    Json json = verdict_to_json(suspect.failure.verdict);
    json.update({{"origin", to_json(suspect.origin)},
                 {"branch", suspect.is_branch},
                 {"run", suspect.run},
                 {"time", suspect.time}});
    if (suspect.reduced) {
      // Logs are most of the room that failures take, and its finding has one.
      (json["reduced"] = verdict_to_json(suspect.reduced->verdict)).erase("log");
      json.erase("log");
    }
    database_.run("REPLACE INTO failures VALUES (?, ?, ?, ?, ?, ?)",
                  {suspect.id, std::string(fate_names.at(static_cast<size_t>(suspect.fate))),
                   suspect.finding, put(suspect.failure.graph),
                   suspect.reduced ? put(suspect.reduced->graph) : "", dump(json)});
  });
}

}  // namespace strain
