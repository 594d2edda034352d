#include "graph/verdict.h"

#include <algorithm>
#include <array>

namespace strain {
namespace {

constexpr std::array<std::string_view, 12> kind_names = {
    "memory", "crash",    "error",    "timeout", "shape",  "dtype",
    "value",  "mutation", "gradient", "alias",   "stride", "missing-error"};
constexpr std::array<std::string_view, 4> status_names = {"agree", "finding", "undecided",
                                                          "unsupported"};

template <typename Enum, size_t count>
std::optional<Enum> named(const std::array<std::string_view, count>& names, std::string_view name) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) return std::nullopt;
  return static_cast<Enum>(found - names.begin());
}

}  // namespace

std::string_view name_of(Kind kind) { return kind_names[static_cast<size_t>(kind)]; }

std::optional<Kind> kind_named(std::string_view name) { return named<Kind>(kind_names, name); }

std::string_view name_of(Verdict::Status status) {
  return status_names[static_cast<size_t>(status)];
}

std::optional<Verdict::Status> status_named(std::string_view name) {
  return named<Verdict::Status>(status_names, name);
}

Coverage& Coverage::operator+=(const Coverage& other) {
  for (const auto field : {&Coverage::elements, &Coverage::judged, &Coverage::undefined,
                           &Coverage::wide, &Coverage::disputed})
    this->*field += other.*field;
  return *this;
}

void Verdict::weigh_coverage() {
  constexpr double least_share = 0.9;
  if (is_finding()) return;
  reason.clear();
  if (coverage.defined() == 0 && coverage.elements > 0) {
    reason = "every element comes from undefined behaviour";
  } else if (static_cast<double>(coverage.judged) <
             least_share * static_cast<double>(coverage.defined())) {
    reason = "fewer than 90% of the elements can be judged";
  }
  status = reason.empty() ? Status::Agree : Status::Undecided;
}

std::string_view Verdict::word() const { return is_finding() ? name_of(kind) : name_of(status); }

}  // namespace strain
