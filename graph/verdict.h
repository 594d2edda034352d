// What the oracle concluded about one graph.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"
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
  /// Eager refuses the call, and the compiled code answers it.
  MissingError,
};

std::string_view name_of(Kind kind);
std::optional<Kind> kind_named(std::string_view name);

/// Whether it is about the values of elements, which honest rounding moves too.
constexpr bool may_be_rounding(Kind kind) {
  return kind == Kind::WrongValue || kind == Kind::Mutation || kind == Kind::Gradient;
}

/// The reason of the `undecided` that is the best a target without a device can get.
inline constexpr std::string_view only_compiled = "it compiles, and was not run";

/// The elements of the results. Each is counted under one of the other four.
struct Coverage {
  int64_t elements = 0;
  int64_t judged = 0;
  /// They have passed through undefined behaviour, and count on neither side.
  int64_t undefined = 0;
  /// Rounding could move them, and their rows, too far.
  int64_t wide = 0;
  /// Honest runs disagree on them outright: on an integer, or on whether they are finite.
  int64_t disputed = 0;

  int64_t defined() const { return elements - undefined; }
  Coverage& operator+=(const Coverage& other);
};

/// How one piece of a model fared.
struct PieceResult {
  /// Its module, or else the variable that it gives.
  std::string name;
  /// As Verdict::strain.
  double strain = 0;
};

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
  Coverage coverage;
  /// Of a finding that has been run in fresh processes.
  Rate rate;
  /// The largest error of a value, as a share of what is allowed.
  double strain = 0;
  /// The first statement that goes wrong, if that is known.
  std::optional<Statement> culprit;
  /// Of a graph that was judged piece by piece.
  std::vector<PieceResult> profile;
  /// The pieces in which it goes wrong, the smallest first, with the inputs that they had. They are
  /// not stored.
  std::vector<std::shared_ptr<const Graph>> failing_pieces;

  /// Unless it is a finding: `agree` if enough of the elements were judged, and else `undecided`.
  void weigh_coverage();

  bool is_finding() const { return status == Status::Finding; }
  /// A finding's kind, or else the status: the word that `expect` names.
  std::string_view word() const;

  static Verdict undecided(std::string why) { return {Status::Undecided, {}, std::move(why)}; }
};

std::string_view name_of(Verdict::Status status);
std::optional<Verdict::Status> status_named(std::string_view name);

}  // namespace strain
