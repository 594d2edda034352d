#include "reports/json.h"

#include "graph/error.h"

namespace strain {

using Json = nlohmann::json;

Json verdict_to_json(const Verdict& verdict) {
  Json json;
  json["verdict"] = name_of(verdict.status);
  if (verdict.is_finding()) json["kind"] = name_of(verdict.kind);
  if (!verdict.reason.empty()) json["reason"] = verdict.reason;
  if (!verdict.detail.empty()) json["detail"] = verdict.detail;
  if (!verdict.variable.empty()) json["variable"] = verdict.variable;
  if (!verdict.log.empty()) json["log"] = verdict.log;
  if (!verdict.notes.empty()) json["notes"] = verdict.notes;
  json["elements"] = verdict.elements;
  json["judged"] = verdict.judged;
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
  json.at("elements").get_to(verdict.elements);
  json.at("judged").get_to(verdict.judged);
  return verdict;
}

Json subject_to_json(const Subject& subject) {
  return {{"target", subject.target},
          {"release", subject.release},
          {"facts", subject.facts},
          {"flags", subject.flags}};
}

Json finding_to_json(const Finding& finding) {
  Json variants = Json::array();
  for (const Variant& variant : finding.variants) {
    Json& json = variants.emplace_back(verdict_to_json(variant.verdict));
    json["file"] = variant.file;
    json["operators"] = variant.operators;
    json["seed"] = variant.seed;
    json["index"] = variant.index;
  }
  return {{"id", finding.id},
          {"title", finding.title()},
          {"signature",
           {{"group", finding.signature.group}, {"operators", finding.signature.operators}}},
          {"subject", subject_to_json(finding.subject)},
          {"hits", finding.hits},
          {"variants", variants}};
}

Finding finding_from_json(const Json& json) {
  Finding finding{json.at("id").get<std::string>()};
  json.at("signature").at("group").get_to(finding.signature.group);
  json.at("signature").at("operators").get_to(finding.signature.operators);
  const Json& subject = json.at("subject");
  subject.at("target").get_to(finding.subject.target);
  subject.at("release").get_to(finding.subject.release);
  subject.at("facts").get_to(finding.subject.facts);
  subject.at("flags").get_to(finding.subject.flags);
  json.at("hits").get_to(finding.hits);
  for (const Json& stored : json.at("variants")) {
    Variant& variant = finding.variants.emplace_back(Variant{verdict_from_json(stored)});
    stored.at("file").get_to(variant.file);
    stored.at("operators").get_to(variant.operators);
    stored.at("seed").get_to(variant.seed);
    stored.at("index").get_to(variant.index);
  }
  if (finding.variants.empty()) throw InputError("a finding has no variant");
  return finding;
}

Json report_to_json(const CampaignReport& report) {
  Json findings = Json::array();
  for (const Finding& finding : report.findings) {
    const Variant& best = finding.best();
    findings.push_back({{"id", finding.id},
                        {"kind", name_of(best.verdict.kind)},
                        {"title", finding.title()},
                        {"graph", report.path_of(finding, best.file)},
                        {"operators", best.operators.size()},
                        {"detail", best.verdict.detail},
                        {"notes", best.verdict.notes},
                        {"hits", finding.total_hits()},
                        {"variants", finding.variants.size()},
                        {"new", finding.is_new}});
  }
  const Tally& tally = report.tally;
  Json json = subject_to_json(report.subject);
  json.update({{"out", report.folder},
               {"seed", report.seed},
               {"graphs", tally.graphs},
               {"agree", tally.agree},
               {"undecided", tally.undecided},
               {"unsupported", tally.unsupported},
               {"failing", tally.failing},
               {"checked_share", tally.checked_share()},
               {"skips", tally.skips},
               {"exercised", tally.operators},
               {"search_seconds", report.search_seconds},
               {"triage_seconds", report.triage_seconds},
               {"pending", report.pending},
               {"findings", findings}});
  return json;
}

std::string print_json(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace strain
