#include "reports/finding.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace strain {
namespace {

constexpr size_t max_titled_operators = 5;

std::string_view symptom_of(Kind kind) {
  switch (kind) {
    case Kind::WrongShape: return "wrong shape";
    case Kind::WrongDType: return "wrong dtype";
    case Kind::WrongValue: return "wrong values";
    case Kind::Mutation: return "wrong input after the call";
    case Kind::Gradient: return "wrong gradient";
    case Kind::Alias: return "wrong aliasing";
    case Kind::Stride: return "wrong strides";
    default: return name_of(kind);
  }
}

}  // namespace

std::string title_of(const Verdict& verdict, const std::vector<std::string>& operators) {
  std::string title =
      verdict.reason.empty() ? std::string(symptom_of(verdict.kind)) : verdict.reason;
  if (operators.size() > max_titled_operators) {
    title += fmt::format(" in {} operators", operators.size());
  } else if (!operators.empty()) {
    title += fmt::format(" in {}", fmt::join(operators, ", "));
  }
  const auto pass = verdict.notes.find("pass");
  if (pass != verdict.notes.end() && pass->second != "none")
    title += " (pass " + pass->second + ")";
  return title;
}

const Variant& Finding::best() const {
  return *std::ranges::min_element(variants, {}, [&](const Variant& variant) {
    const auto count = hits.find(std::string(name_of(variant.verdict.kind)));
    return std::pair(count == hits.end() ? 0 : -count->second, variant.operators.size());
  });
}

std::string Finding::title() const { return title_of(best().verdict, best().operators); }

int64_t Finding::total_hits() const {
  int64_t total = 0;
  for (const auto& [kind, count] : hits) total += count;
  return total;
}

void Tally::count(const Verdict& verdict) {
  ++graphs;
  elements += verdict.elements;
  judged += verdict.judged;
  switch (verdict.status) {
    case Verdict::Status::Agree: ++agree; return;
    case Verdict::Status::Finding: ++failing; return;
    case Verdict::Status::Undecided: ++undecided; break;
    case Verdict::Status::Unsupported: ++unsupported; break;
  }
  ++skips[fmt::format("{}: {}", name_of(verdict.status), verdict.reason)];
}

double Tally::checked_share() const {
  return elements == 0 ? 0 : static_cast<double>(judged) / static_cast<double>(elements);
}

bool CampaignReport::has_new_findings() const {
  return std::ranges::any_of(findings, &Finding::is_new);
}

std::string CampaignReport::path_of(const Finding& finding, const std::string& file) const {
  return fmt::format("{}/findings/{}/{}", folder, finding.id, file);
}

}  // namespace strain
