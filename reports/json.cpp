#include "reports/json.h"

#include "graph/error.h"

namespace strain {

using Json = nlohmann::json;

namespace {

Json tally_to_json(const Tally& tally) {
  return {{"graphs", tally.graphs},       {"agree", tally.agree},
          {"undecided", tally.undecided}, {"unsupported", tally.unsupported},
          {"failing", tally.failing},     {"elements", tally.elements},
          {"judged", tally.judged},       {"checked_share", tally.checked_share()},
          {"skips", tally.skips},         {"exercised", tally.operators},
          {"dtypes", tally.dtypes},       {"sieved", tally.sieved}};
}

Tally tally_from_json(const Json& json) {
  return {json.at("graphs"),
          json.at("agree"),
          json.at("undecided"),
          json.at("unsupported"),
          json.at("failing"),
          json.at("elements"),
          json.at("judged"),
          json.at("skips").get<Counts>(),
          json.at("exercised").get<Counts>(),
          json.at("dtypes").get<Counts>(),
          json.value("sieved", int64_t{0})};
}

Json culprit_to_json(const Statement& statement) {
  return {{"operator", statement.op},
          {"results", statement.results},
          {"file", statement.source.file},
          {"line", statement.source.line},
          {"module", statement.source.module}};
}

Json rate_to_json(Rate rate) { return {{"failed", rate.failed}, {"runs", rate.runs}}; }

Json history_to_json(const Finding& finding) {
  Json history = Json::array();
  for (const Event& event : finding.history) {
    history.push_back({{"time", event.time / 1000},
                       {"status", name_of(event.standing)},
                       {"release", event.release}});
  }
  return history;
}

}  // namespace

Json verdict_to_json(const Verdict& verdict) {
  Json json;
  json["verdict"] = name_of(verdict.status);
  if (verdict.is_finding()) json["kind"] = name_of(verdict.kind);
  if (!verdict.reason.empty()) json["reason"] = verdict.reason;
  if (!verdict.detail.empty()) json["detail"] = verdict.detail;
  if (!verdict.variable.empty()) json["variable"] = verdict.variable;
  if (!verdict.log.empty()) json["log"] = verdict.log;
  if (!verdict.notes.empty()) json["notes"] = verdict.notes;
  const Coverage& coverage = verdict.coverage;
  json["elements"] = coverage.elements;
  json["judged"] = coverage.judged;
  if (coverage.judged < coverage.elements) {
    json["unjudged"] = {{"undefined", coverage.undefined},
                        {"wide", coverage.wide},
                        {"disputed", coverage.disputed}};
  }
  if (verdict.culprit) json["source"] = culprit_to_json(*verdict.culprit);
  for (const PieceResult& piece : verdict.profile)
    json["pieces"].push_back({{"name", piece.name}, {"error", piece.strain}});
  if (verdict.rate.runs > 0) json["reproduces"] = rate_to_json(verdict.rate);
  return json;
}

Verdict verdict_from_json(const Json& json) {
  const auto status = status_named(json.at("verdict").get<std::string>());
  const auto kind = kind_named(json.value("kind", "value"));
  if (!status || !kind) throw InputError("a verdict has an unknown status or kind");
  Verdict verdict{*status,
                  *kind,
                  json.value("reason", ""),
                  json.value("detail", ""),
                  json.value("log", ""),
                  json.value("variable", "")};
  verdict.notes = json.value("notes", verdict.notes);
  const Json unjudged = json.value("unjudged", Json::object());
  verdict.coverage = {json.at("elements"), json.at("judged"),
                      unjudged.value("undefined", int64_t{0}), unjudged.value("wide", int64_t{0}),
                      unjudged.value("disputed", int64_t{0})};
  if (json.contains("source")) {
    const Json& source = json["source"];
    verdict.culprit = {.results = source.at("results"),
                       .op = source.at("operator"),
                       .source = {source.at("file"), source.at("line"), source.at("module")}};
  }
  for (const Json& piece : json.value("pieces", Json::array()))
    verdict.profile.push_back({piece.at("name"), piece.at("error")});
  if (json.contains("reproduces"))
    verdict.rate = {json["reproduces"].at("failed"), json["reproduces"].at("runs")};
  return verdict;
}

Json subject_to_json(const Subject& subject) {
  return {{"target", subject.target},   {"release", subject.release},
          {"facts", subject.facts},     {"flags", subject.flags},
          {"version", subject.version}, {"search_flags", subject.search_flags}};
}

Subject subject_from_json(const Json& json) {
  Subject subject;
  json.at("target").get_to(subject.target);
  json.at("release").get_to(subject.release);
  json.at("facts").get_to(subject.facts);
  json.at("flags").get_to(subject.flags);
  subject.version = json.value("version", "");
  subject.search_flags = json.value("search_flags", subject.search_flags);
  return subject;
}

Json mark_to_json(const Mark& mark) {
  return {{"kind", name_of(mark.kind)},
          {"duplicate_of", mark.duplicate_of},
          {"note", mark.note},
          {"time", mark.time}};
}

Mark mark_from_json(const Json& json) {
  return {mark_named(json.at("kind").get<std::string>()), json.at("duplicate_of"), json.at("note"),
          json.at("time")};
}

Json reach_to_json(const std::vector<ReachedGroup>& groups) {
  Json json = Json::object();
  for (const ReachedGroup& group : groups) {
    if (group.is_file()) {
      json["files"][group.name] = {{"covered", group.reached}, {"lines", group.total}};
    } else {
      json[group.name + "s"] = {
          {"reached", group.reached}, {"total", group.total}, {"missed", group.missed}};
    }
  }
  return json;
}

Json finding_to_json(const Finding& finding) {
  Json variants = Json::array();
  for (const Variant& variant : finding.variants) {
    Json& json = variants.emplace_back(verdict_to_json(variant.verdict));
    json["file"] = variant.file;
    json["operators"] = variant.operators();
    json["seed"] = variant.origin.seed;
    json["index"] = variant.origin.index;
    if (!variant.origin.file.empty()) json["from"] = variant.origin.file;
    json["fixed"] = variant.is_fixed();
    json["state"] = variant.state();
  }
  const Signature& signature = finding.best().signature;
  return {{"id", finding.id},
          {"title", finding.title()},
          {"signature",
           {{"group", signature.place + ": " + signature.symptom},
            {"operators", signature.operators},
            {"needs", signature.needs}}},
          {"reproduces", rate_to_json(finding.best().verdict.rate)},
          {"subject", subject_to_json(finding.subject)},
          {"hits", finding.hits},
          {"link", finding.link},
          {"mark", mark_to_json(finding.mark)},
          {"variants", variants}};
}

Json run_to_json(const Run& run) {
  Json timeline = Json::array();
  for (const Sample& sample : run.timeline)
    timeline.push_back({sample.seconds, sample.graphs, sample.findings});
  Json json = subject_to_json(run.subject);
  json.update(tally_to_json(run.tally));
  json.update({{"seed", run.seed},
               {"shard", run.shard},
               {"search_seconds", run.search_seconds},
               {"triage_seconds", run.triage_seconds},
               {"timeline", timeline}});
  return json;
}

Run run_from_json(const Json& json) {
  Run run{.seed = json.at("seed"),
          .shard = json.value("shard", "1/1"),
          .subject = subject_from_json(json),
          .tally = tally_from_json(json),
          .search_seconds = json.at("search_seconds"),
          .triage_seconds = json.at("triage_seconds")};
  for (const Json& sample : json.value("timeline", Json::array()))
    run.timeline.push_back({sample.at(0), sample.at(1), sample.at(2)});
  return run;
}

Json report_to_json(const CampaignReport& report) {
  Json findings = Json::array();
  for (const Finding& finding : report.findings) {
    const Variant& best = finding.best();
    findings.push_back({{"id", finding.id},
                        {"kind", name_of(best.verdict.kind)},
                        {"title", finding.title()},
                        {"graph", report.path_of(finding, best.file)},
                        {"operators", operator_count(*best.graph)},
                        {"state", best.state()},
                        {"reproduces", rate_to_json(best.verdict.rate)},
                        {"detail", best.verdict.detail},
                        {"notes", best.verdict.notes},
                        {"hits", finding.total_hits()},
                        {"variants", finding.variants.size()},
                        {"new", finding.is_new},
                        {"status", name_of(finding.standing())},
                        {"severity", name_of(finding.severity())},
                        {"history", history_to_json(finding)},
                        {"link", finding.link},
                        {"mark", mark_to_json(finding.mark)},
                        {"command", report.command_for(finding)}});
    if (best.verdict.culprit) findings.back()["source"] = culprit_to_json(*best.verdict.culprit);
  }
  Json json = subject_to_json(report.subject);
  json.update(tally_to_json(report.tally));
  json.update({{"out", report.folder},
               {"seed", report.seed},
               {"search_seconds", report.search_seconds},
               {"triage_seconds", report.triage_seconds},
               {"pending", report.pending},
               {"unexplained", report.unexplained},
               {"never_tested", report.never_tested},
               {"findings", findings}});
  if (!report.reach.empty()) json["reach"] = reach_to_json(report.reach);
  return json;
}

std::string print_json(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace strain
