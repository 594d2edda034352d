// What the oracle concluded about one graph.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "graph/rate.h"

namespace strain {

/// In order of precedence: of several faults in one result, the first kind is reported.
enum class Kind : uint8_t {
  Memory,
  Crash,
  Error,
  Timeout,
  WrongShape,
  WrongDType,
  WrongValue,
  Mutation,
  Gradient,
  Alias,
  Stride,
};

std::string_view name_of(Kind kind);
std::optional<Kind> kind_named(std::string_view name);

/// Whether it is about the values of elements, which honest rounding moves too.
constexpr bool may_be_rounding(Kind kind) {
  return kind == Kind::WrongValue || kind == Kind::Mutation || kind == Kind::Gradient;
}

/// The reason of the `undecided` that is the best a target without a device can get.
inline constexpr std::string_view only_compiled = "it compiles, and was not run";

struct Verdict {
  enum class Status : uint8_t { Agree, Finding, Undecided, Unsupported };

  Status status = Status::Agree;
  /// Of a finding.
  Kind kind = Kind::WrongValue;
  /// Why a graph was skipped; or, for a finding that comes with a message, its normalized form.
  std::string reason;
  /// What differed, for people.
  std::string detail;
  /// The sanitizer's report or the traceback.
  std::string log;
  /// The variable whose result differed, if one did.
  std::string variable;
  std::map<std::string, std::string> notes;
  /// Output elements, and those of them that the oracle could judge.
  int64_t elements = 0;
  int64_t judged = 0;
  /// Of a finding that has been run in fresh processes.
  Rate rate;

  bool is_finding() const { return status == Status::Finding; }
  /// A finding's kind, or else the status: the word that `expect` names.
  std::string_view word() const;

  static Verdict undecided(std::string why) { return {Status::Undecided, {}, std::move(why)}; }
};

std::string_view name_of(Verdict::Status status);
std::optional<Verdict::Status> status_named(std::string_view name);

}  // namespace strain
