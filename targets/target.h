// A compiler under test, behind its worker. docs/reference/protocol.md has the requests.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "graph/verdict.h"
#include "process/codec.h"
#include "targets/catalog.h"

namespace strain {

/// How far into a compiler a test goes. Less than the whole proves nothing, whatever comes of it.
enum class Depth : uint8_t {
  Operators,  ///< Each operator by itself, as the compiler defines it.
  Passes,     ///< Tracing, and the passes on the traced graph. No code is generated.
  Whole,
};

struct TargetInfo {
  std::string release;
  /// How many tests are best sent at once.
  size_t batch = 1;
  std::map<std::string, std::string> facts;
  std::set<std::string> requests;
  std::vector<std::string> faults;
  /// Empty for all.
  std::vector<std::string> operators;
  bool gradients = true;
  /// Compile options for the generator to vary, and the share of graphs that get each.
  std::map<std::string, double> options;
  Promises promises;
  /// By name; empty for all.
  std::vector<std::string> dtypes;
  /// If it is not empty, the operators are to be learned by probing, and cached under it.
  std::string probe_key;
  /// Those that it takes beside the built-in targets' (targets/options.h), if it has said.
  std::optional<std::set<std::string>> option_names;
  /// The extensions of the language that it takes, and the share of graphs that are to get each.
  std::map<std::string, double> extensions;
  GraphForm form = GraphForm::Text;
  /// Those that it has short of the whole.
  std::set<Depth> depths;
};

struct RunMode {
  /// In a fresh process, and with none of the shortcuts that make campaigns fast.
  bool plain = false;
  bool sanitize = false;
  /// With the bug that the target's canary needs.
  bool sabotage = false;
  /// All that is asked is whether the graphs are supported.
  bool probe = false;
  /// The target is to say what each test reaches.
  bool reach = false;
  Depth depth = Depth::Whole;
};

/// Within a compiler, by group: a file's lines, its patterns, and so on.
using Places = std::map<std::string, std::set<std::string>>;

struct Reach {
  /// Those that the running worker has not told of before.
  Places places;
  /// What the test took, if the target has said.
  double seconds = 0;
};

struct Observation {
  Outcome outcome;
  Reach reach;
};

/// The test run in another way; `outcome` is missing when `note` was already settled.
struct BlameVariant {
  std::string note;
  std::string value;
  std::optional<Outcome> outcome;
};

struct Reproducer {
  /// Text by file name.
  std::map<std::string, std::string> files;
  std::string main;
  /// Whether it failed by itself, if that was checked.
  std::optional<bool> fails;
};

/// What the CUDA back end would have a device do for a test.
struct Launches {
  struct Module {
    std::string source;
    std::vector<std::string> kernels;
  };

  std::vector<Module> modules;
  /// For each call, the lines of a plan (docs/reference/cuda.md).
  std::vector<std::string> scripts;
  /// The results' layouts. Their contents mean nothing.
  Outcome outcome;
};

/// A death of the worker during a run is that test's outcome. Other failures of the target are
/// EnvironmentErrors, and its refusals InputErrors.
class Target {
 public:
  explicit Target(TargetOptions options);

  const TargetOptions& options() const { return options_; }
  const TargetPlan& plan() const { return plan_; }
  const TargetInfo& info();

  /// One outcome for each test. One that goes beyond the target's promises is not sent to it.
  std::vector<Outcome> run(std::span<const Test> tests, RunMode mode);
  std::vector<Observation> observe(std::span<const Test> tests, RunMode mode);

  /// All the places that a test might reach.
  Places reachable();
  /// Graphs that the target suggests for mutation, if it has any. They are verified.
  std::vector<Graph> seeds();

  /// A graph that a run with `sabotage` gets wrong, if the target has one.
  std::optional<Graph> canary();

  /// Nothing past the last variant.
  std::optional<BlameVariant> blame(const Test& test, Kind kind, int number,
                                    const std::set<std::string>& settled);

  /// With a `finding`, the reproducer is checked, and may come with a draft bug report. `saved_as`
  /// is the name that its main file will get, if that is not its own, and `renamed` has those of
  /// other files whose usual names are taken.
  Reproducer reproducer(const Test& test, const std::string& format, const Verdict* finding,
                        const std::string& title, const std::string& saved_as = "",
                        const std::map<std::string, std::string>& renamed = {});

  std::string emit(const Test& test, const std::string& stage);

  Launches launches(const Test& test);

 private:
  std::vector<Observation> run_in_worker(std::span<const Test> tests, RunMode mode);
  Reply request(const Message& message, size_t tests = 1);
  Message require_answer(const Message& message);
  void greet(bool is_for_report);

  TargetOptions options_;
  TargetPlan plan_;
  Worker worker_;
  std::optional<TargetInfo> info_;
  bool has_run_tests_ = false;
};

}  // namespace strain
