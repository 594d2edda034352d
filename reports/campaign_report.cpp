#include "reports/campaign_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace strain {
namespace {

constexpr size_t max_samples = 120;

void add_counts(Counts& into, const Counts& other) {
  for (const auto& [name, count] : other) into[name] += count;
}

std::set<DType> input_dtypes(const Graph& graph) {
  std::set<DType> dtypes;
  for (const Parameter& parameter : graph.parameters) dtypes.insert(parameter.tensor.dtype);
  for (const Call& call : graph.calls) {
    for (const CallArgument& argument : call.arguments) {
      if (const auto* tensor = std::get_if<TensorSpec>(&argument)) dtypes.insert(tensor->dtype);
    }
  }
  return dtypes;
}

}  // namespace

void Tally::count(const Verdict& verdict) {
  ++graphs;
  elements += verdict.coverage.elements;
  judged += verdict.coverage.judged;
  switch (verdict.status) {
    case Verdict::Status::Agree: ++agree; return;
    case Verdict::Status::Finding: ++failing; return;
    case Verdict::Status::Undecided: ++undecided; break;
    case Verdict::Status::Unsupported: ++unsupported; break;
  }
  ++skips[fmt::format("{}: {}", name_of(verdict.status), verdict.reason)];
}

void Tally::count_tested(const Graph& graph, const std::vector<std::string>& its_operators) {
  for (const std::string& op : its_operators) ++operators[op];
  for (const DType dtype : input_dtypes(graph)) ++dtypes[std::string(name_of(dtype))];
}

void Tally::add(const Tally& other) {
  for (const auto field : {&Tally::graphs, &Tally::agree, &Tally::undecided, &Tally::unsupported,
                           &Tally::failing, &Tally::elements, &Tally::judged, &Tally::sieved})
    this->*field += other.*field;
  for (const auto field : {&Tally::skips, &Tally::operators, &Tally::dtypes})
    add_counts(this->*field, other.*field);
}

double Tally::checked_share() const {
  return elements == 0 ? 0 : static_cast<double>(judged) / static_cast<double>(elements);
}

void Run::note(const Sample& sample) {
  timeline.push_back(sample);
  if (timeline.size() <= max_samples) return;
  const auto gap_without = [&](size_t i) {
    return timeline[i + 1].seconds - timeline[i - 1].seconds;
  };
  size_t least_missed = 1;
  for (size_t i = 2; i + 1 < timeline.size(); ++i) {
    if (gap_without(i) < gap_without(least_missed)) least_missed = i;
  }
  timeline.erase(timeline.begin() + static_cast<ptrdiff_t>(least_missed));
}

bool CampaignReport::has_new_findings() const {
  return std::ranges::any_of(findings, &Finding::is_new);
}

int64_t CampaignReport::count_of(Standing standing) const {
  return std::ranges::count(findings, standing, &Finding::standing);
}

std::string CampaignReport::path_of(const Finding& finding, const std::string& file) const {
  return fmt::format("{}/findings/{}/{}", folder, finding.id, file);
}

std::vector<std::string> CampaignReport::command_for(const Finding& finding) const {
  const std::string path = path_of(finding, finding.best().file);
  return finding.subject.command("run", path.starts_with('-') ? "./" + path : path);
}

CampaignReport report_on(std::string folder, const std::string& target, std::vector<Run> runs,
                         std::vector<Finding> findings) {
  CampaignReport report{.subject = {target},
                        .folder = std::move(folder),
                        .findings = std::move(findings),
                        .runs = std::move(runs)};
  for (const Run& run : report.runs) {
    if (run.batch != report.runs.back().batch) continue;
    report.subject = run.subject;
    report.seed = run.seed;
    report.tally.add(run.tally);
    report.search_seconds += run.search_seconds;
    report.triage_seconds += run.triage_seconds;
  }
  std::ranges::stable_sort(report.findings, {}, [](const Finding& finding) {
    return std::tuple(finding.is_fixed(), finding.severity(), finding.best().verdict.kind);
  });
  return report;
}

std::vector<std::pair<std::string, int64_t>> by_count(const Counts& counts) {
  std::vector<std::pair<std::string, int64_t>> sorted(counts.begin(), counts.end());
  std::ranges::stable_sort(sorted, std::greater(), &std::pair<std::string, int64_t>::second);
  return sorted;
}

}  // namespace strain
