// One bug, as a campaign keeps it.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"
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
  /// Strain's own.
  std::string version;
  /// The flags that decided which graphs a campaign drew.
  std::vector<std::string> search_flags;

  /// What follows each use of that flag in `flags`.
  std::vector<std::string> values_of(std::string_view flag) const;
  /// The words that run a subcommand of Strain on that file, with this as its target.
  std::vector<std::string> command(const std::string& subcommand, const std::string& file) const;
};

/// What tells one bug from another (docs/reference/campaigns.md). It is worked out from a graph and
/// its verdict whenever they are loaded, so a better rule applies to old findings too.
struct Signature {
  /// The pass or the stage that is to blame; empty if that is not known.
  std::string place;
  /// How it shows: the kind of verdict, and its message.
  std::string symptom;
  std::set<std::string> operators;
  /// What else the graph has, such as "half" or "sizes change".
  std::set<std::string> needs;

  bool operator==(const Signature&) const = default;
};

/// Where a failing graph came from.
struct Origin {
  uint64_t seed = 0;
  uint64_t index = 0;
  /// If the user gave it.
  std::string file;
};

/// One way in which a bug showed itself.
struct Variant {
  Verdict verdict;
  std::shared_ptr<const Graph> graph;
  Origin origin;
  /// Otherwise its graph is as it was met: it waits, or it did not fail again.
  bool is_reduced = true;
  /// Only a run like one of these can tell that it is fixed.
  std::vector<Subject> shown_by;
  /// In milliseconds since 1970: when it last failed, and when the run began that found it fixed.
  int64_t failed_at = 0;
  int64_t fixed_at = 0;
  /// Since it last failed.
  int64_t clean_runs = 0;
  Signature signature;
  /// Its graph's name in the finding's folder.
  std::string file;

  bool is_fixed() const { return fixed_at > failed_at; }
  /// "reduced", "not yet reduced" or "did not repeat".
  std::string_view state() const;
  std::vector<std::string> operators() const { return operator_names(*graph); }
  /// Its graph, with its rate if it does not fail every time.
  Graph graph_to_run() const;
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

/// What a person has decided about a finding.
struct Mark {
  enum class Kind : uint8_t { None, WontFix, Duplicate, Reported };
  Kind kind = Kind::None;
  /// Another finding's id.
  std::string duplicate_of;
  std::string note;
  /// Milliseconds since 1970. In a merge the later mark wins, even if it is None.
  int64_t time = 0;
};

/// Empty for None.
std::string_view name_of(Mark::Kind kind);
Mark::Kind mark_named(std::string_view name);

/// One distinct bug.
struct Finding {
  /// Its folder's name.
  std::string id;
  Subject subject;
  /// Never empty.
  std::vector<Variant> variants;
  /// How many failing graphs were put down to it, by kind.
  Counts hits;
  /// Whether it fails the job: it is new, or has returned.
  bool is_new = false;
  /// Whether a run has ended on that. Until one has, it stays new.
  bool is_reported = false;
  /// The oldest first.
  std::vector<Event> history;
  /// `hits` by run, so that merging counts none twice.
  std::map<std::string, Counts> hits_by_run;
  /// The report upstream.
  std::string link;
  /// The first failing graph, as it was met.
  std::shared_ptr<const Graph> original;
  /// Standalone reproducers: text by file name.
  std::map<std::string, std::string> reproducers;
  /// Why it has none, if the target should have written some.
  std::string reproducer_error;
  Mark mark;
  /// The ids of graphs that a person has said are another bug's.
  std::set<std::string> split_off;

  /// Of the variants that still fail, the smallest of the kind that was met most often.
  const Variant& best() const;
  std::string title() const;
  void count_hit(const std::string& run, Kind kind);
  int64_t total_hits() const;
  bool is_fixed() const;
  /// Neither fixed, nor marked as one that will not be.
  bool may_fail_the_job() const { return !is_fixed() && mark.kind != Mark::Kind::WontFix; }
  bool is_reduced() const;
  /// It stands for failures that wait to be reduced.
  bool is_waiting() const;
  Standing standing() const;
  Severity severity() const { return severity_of(best().verdict.kind); }

  bool has_room_for_a_variant() const;
};

/// Milliseconds since 1970.
int64_t time_now();

/// A short name for a failure of those operators.
std::string title_of(const Verdict& verdict, const std::vector<std::string>& operators);

}  // namespace strain
