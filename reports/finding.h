// One bug, as a campaign keeps it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/verdict.h"

namespace strain {

/// What was under test.
struct Subject {
  std::string target;
  std::string release;
  /// Such as the vector ISA and the C++ compiler.
  std::map<std::string, std::string> facts;
  /// The command-line flags that select it again.
  std::vector<std::string> flags;
  /// Strain's own; empty in records that are older than this field.
  std::string version;
  /// The flags that decided which graphs a campaign drew.
  std::vector<std::string> search_flags;

  /// What follows each use of that flag in `flags`.
  std::vector<std::string> values_of(std::string_view flag) const;
  /// The words that run a subcommand of Strain on that file, with this as its target.
  std::vector<std::string> command(const std::string& subcommand, const std::string& file) const;
};

/// What tells one bug from another (docs/campaigns.md).
struct Signature {
  /// Findings can be one bug only if this is equal.
  std::string group;
  /// The operators that the failure needs; empty where the group says all.
  std::vector<std::string> operators;
};

/// One way in which a bug showed itself, reduced.
struct Variant {
  Verdict verdict;
  /// The reduced graph's path, from the finding's folder.
  std::string file;
  std::vector<std::string> operators;
  uint64_t seed = 0;
  uint64_t index = 0;
  /// Its graph agreed when it was last run.
  bool is_fixed = false;
};

/// In the order of what needs attention.
enum class Standing : uint8_t { New, Returned, Known, Fixed };

std::string_view name_of(Standing standing);
std::optional<Standing> standing_named(std::string_view name);

enum class Severity : uint8_t { Critical, High, Medium, Low };

/// What corrupts memory or gives wrong numbers in silence is graver than what fails aloud.
Severity severity_of(Kind kind);
std::string_view name_of(Severity severity);

/// A finding was found, fixed or came back.
struct Event {
  /// Milliseconds since 1970.
  int64_t time = 0;
  std::string run;
  Standing standing = Standing::New;
  /// Of the target.
  std::string release;

  auto operator<=>(const Event&) const = default;
};

using Counts = std::map<std::string, int64_t>;

/// One distinct bug.
struct Finding {
  /// Its folder's name.
  std::string id;
  Signature signature;
  Subject subject;
  /// Never empty.
  std::vector<Variant> variants;
  /// How many failing graphs were put down to it, by kind.
  Counts hits;
  /// Whether it fails the job: it is new, or has returned.
  bool is_new = false;
  /// Whether a run has ended on that. Until one has, it stays new.
  bool is_reported = false;
  /// The oldest first. Empty if it is older than the folder's memory.
  std::vector<Event> history;
  /// `hits` by run, so that merging counts none twice.
  std::map<std::string, Counts> hits_by_run;
  /// The report upstream, once it has been accepted into a corpus.
  std::string link;

  /// Of the variants that still fail, the smallest of the kind that was met most often.
  const Variant& best() const;
  std::string title() const;
  int64_t total_hits() const;
  bool is_fixed() const;
  Standing standing() const;
  Severity severity() const { return severity_of(best().verdict.kind); }

  bool has_room_for_a_variant() const;
  std::string next_variant_file() const;
};

/// A short name for a failure of those operators.
std::string title_of(const Verdict& verdict, const std::vector<std::string>& operators);

}  // namespace strain
