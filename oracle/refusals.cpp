#include "oracle/refusals.h"

#include <fmt/format.h>

#include <regex>

#include "graph/operators.h"

namespace strain {
namespace {

std::string_view sort_of(const std::string& complaint) {
  // ATen has no codes for its errors. The first pattern that fits counts.
  constexpr std::array<std::pair<const char*, std::string_view>, 4> sorts = {{
      {"single memory location|overlap", "overlapping writes"},
      {"out of (bound|range)|exceeds", "a position out of range"},
      {"type|cast|bool|float|integ|complex", "mismatched dtypes"},
      {"size|shape|dim|element", "mismatched shapes"},
  }};
  for (const auto& [pattern, sort] : sorts) {
    if (std::regex_search(complaint, std::regex(pattern, std::regex::icase))) return sort;
  }
  return "a bad argument";
}

}  // namespace

Verdict verdict_on_refusal(const EagerRefusal& refusal, const Outcome& outcome) {
  if (outcome.status == Outcome::Status::Error)
    return {.detail = "it raises an error, as eager does"};
  const Operator* row = find_operator(refusal.op);
  Verdict verdict{Verdict::Status::Finding, Kind::MissingError,
                  fmt::format("an answer to {}", sort_of(refusal.complaint)),
                  fmt::format("it gives a result, but {}", refusal.what())};
  verdict.notes["cause"] =
      fmt::format("{} in {}", verdict.reason, row != nullptr ? name_of(row->family) : refusal.op);
  return verdict;
}

std::string cause_of_abort(const EagerRefusal& refusal, const Outcome& outcome) {
  const bool is_uncaught = outcome.status == Outcome::Status::Crash &&
                           outcome.log.find("terminate called") != std::string::npos;
  return is_uncaught ? fmt::format("an uncaught exception for {}", sort_of(refusal.complaint)) : "";
}

}  // namespace strain
