// Graph files against the verdicts that they expect.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "fuzz/checker.h"

namespace strain {

/// The `.graph` files at or under those paths, sorted. Throws InputError when a path has none.
std::vector<std::filesystem::path> find_graphs(const std::vector<std::string>& paths);

struct ReplayCase {
  std::string file;
  /// Of a program, it has only the expectations.
  Graph graph;
  bool is_program = false;
};

/// The graphs at or under those paths, and then the programs. In a folder, a program counts only if
/// it has a comment `# strain: expect(...)`.
std::vector<ReplayCase> load_cases(const std::vector<std::string>& paths);

/// The verdicts that are right for a graph on that subject; empty when its `expect` lines name the
/// target but not this release or ISA, so that nothing is known.
std::vector<std::string> expected_verdicts(const Graph& graph, const Subject& subject,
                                           const std::vector<std::string>& faults);

inline constexpr std::string_view unexpected_failure = "unexpected failure";
inline constexpr std::string_view unexpected_pass = "unexpected pass";

struct Replayed {
  /// As expected_verdicts gives them.
  std::vector<std::string> expected;
  /// The verdict of each run.
  std::vector<std::string> words;
  /// The one that counts: a failure that shows only at times is still a failure.
  Verdict verdict;

  bool is_flaky() const;
  /// Empty, one of the two above, "another failure" or "not tested".
  std::string_view surprise() const;
};

struct ReplayOptions {
  TargetOptions target;
  int jobs = 1;
  /// Each case runs at least so often, and one that surprises at least three times.
  int repeat = 1;
  /// Otherwise programs are imported.
  bool runs_programs = true;
  bool judges_all_calls = false;
};

/// The observers are called on this thread, and for the cases in their order. Throws InputError,
/// naming the file, when eager refuses a graph.
void replay_cases(const std::vector<ReplayCase>& cases, const ReplayOptions& options,
                  const std::function<void(const Subject&)>& on_start,
                  const std::function<void(const ReplayCase&, const Replayed&)>& on_result);

}  // namespace strain
