#include "reports/finding.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <chrono>

namespace strain {
namespace {

constexpr size_t max_titled_operators = 5;
constexpr int64_t max_failing_variants = 12;
constexpr std::array<std::string_view, 4> standing_names = {"new", "returned", "known", "fixed"};
constexpr std::array<std::string_view, 4> severity_names = {"critical", "high", "medium", "low"};

constexpr std::array<std::string_view, 4> mark_names = {"", "wont-fix", "duplicate", "reported"};

std::string_view symptom_of(Kind kind) {
  switch (kind) {
    case Kind::WrongShape: return "wrong shape";
    case Kind::WrongDType: return "wrong dtype";
    case Kind::WrongValue: return "wrong values";
    case Kind::Mutation: return "wrong input after the call";
    case Kind::Gradient: return "wrong gradient";
    case Kind::Alias: return "wrong aliasing";
    case Kind::Stride: return "wrong strides";
    case Kind::MissingError: return "an answer where eager refuses";
    default: return name_of(kind);
  }
}

}  // namespace

std::vector<std::string> Subject::values_of(std::string_view flag) const {
  std::vector<std::string> values;
  for (size_t i = 1; i < flags.size(); ++i) {
    if (flags[i - 1] == flag) values.push_back(flags[i]);
  }
  return values;
}

std::vector<std::string> Subject::command(const std::string& subcommand,
                                          const std::string& file) const {
  std::vector<std::string> words = {"strain", subcommand, file};
  words.insert(words.end(), flags.begin(), flags.end());
  return words;
}

std::string_view name_of(Standing standing) {
  return standing_names.at(static_cast<size_t>(standing));
}

std::optional<Standing> standing_named(std::string_view name) {
  const auto* found = std::ranges::find(standing_names, name);
  if (found == standing_names.end()) return std::nullopt;
  return static_cast<Standing>(found - standing_names.begin());
}

std::string_view name_of(Mark::Kind kind) { return mark_names.at(static_cast<size_t>(kind)); }

Mark::Kind mark_named(std::string_view name) {
  const auto* found = std::ranges::find(mark_names, name);
  return static_cast<Mark::Kind>(found == mark_names.end() ? 0 : found - mark_names.begin());
}

Severity severity_of(Kind kind) {
  switch (kind) {
    case Kind::Memory:
    case Kind::Crash: return Severity::Critical;
    case Kind::Error:
    case Kind::Timeout:
    case Kind::Alias: return Severity::Medium;
    case Kind::Stride:
    case Kind::MissingError: return Severity::Low;
    default: return Severity::High;
  }
}

std::string_view name_of(Severity severity) {
  return severity_names.at(static_cast<size_t>(severity));
}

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

int64_t time_now() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
}

std::string_view Variant::state() const {
  if (is_reduced) return "reduced";
  return verdict.rate.runs > 0 && verdict.rate.failed == 0 ? "did not repeat" : "not yet reduced";
}

Graph Variant::graph_to_run() const {
  Graph copy = *graph;
  copy.rate = verdict.rate.is_flaky() ? verdict.rate : Rate();
  return copy;
}

const Variant& Finding::best() const {
  return *std::ranges::min_element(variants, {}, [&](const Variant& variant) {
    const auto count = hits.find(std::string(name_of(variant.verdict.kind)));
    return std::tuple(variant.is_fixed(), !variant.is_reduced,
                      count == hits.end() ? 0 : -count->second, operator_count(*variant.graph));
  });
}

std::string Finding::title() const { return title_of(best().verdict, best().operators()); }

void Finding::count_hit(const std::string& run, Kind kind) {
  const std::string name(name_of(kind));
  ++hits[name];
  ++hits_by_run[run][name];
}

int64_t Finding::total_hits() const {
  int64_t total = 0;
  for (const auto& [kind, count] : hits) total += count;
  return total;
}

bool Finding::is_fixed() const { return std::ranges::all_of(variants, &Variant::is_fixed); }

bool Finding::has_room_for_a_variant() const {
  return std::ranges::count(variants, false, &Variant::is_fixed) < max_failing_variants;
}

bool Finding::is_reduced() const { return std::ranges::any_of(variants, &Variant::is_reduced); }

bool Finding::is_waiting() const {
  return !is_reduced() && variants.front().verdict.rate.runs == 0;
}

Standing Finding::standing() const {
  if (is_fixed()) return Standing::Fixed;
  if (!is_new) return Standing::Known;
  return !history.empty() && history.back().standing == Standing::Returned ? Standing::Returned
                                                                           : Standing::New;
}

}  // namespace strain
