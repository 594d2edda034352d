// The reference worker, seen from the supervisor.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "generators/settings.h"
#include "graph/allowance.h"
#include "graph/verdict.h"
#include "process/codec.h"
#include "process/worker.h"

namespace strain {

/// A test that eager has accepted. Its overloads are resolved.
struct PreparedTest {
  Test test;
  uint64_t ticket = 0;
};

/// The reference died instead. That is LibTorch's failure, never the target's.
template <typename T>
using OrDeath = std::variant<T, Death>;

/// The verdict on a graph that the reference died on.
Verdict verdict_on_reference(const Death& death);

class Reference {
 public:
  explicit Reference(Limits of_target);

  /// LibTorch's release. Throws EnvironmentError when the worker cannot start.
  std::string release();

  /// With a `parent`, which has no recordings, it is a mutant of that if one can be had.
  OrDeath<PreparedTest> generate(const GeneratorSettings& settings, uint64_t seed, uint64_t index,
                                 const Graph* parent = nullptr,
                                 std::optional<Seconds> patience = {});

  /// `graph` must be verified. Throws InputError, at the graph's own locations, when eager refuses
  /// it.
  OrDeath<PreparedTest> prepare(Graph graph);

  /// Eager's results; nothing when it refuses the graph or dies.
  std::optional<std::vector<CallResult>> results_of(const Graph& graph);

  /// Throws InputError when the test cannot be judged.
  std::vector<CallAllowance> allowances(const Test& test);

  /// Nothing when eager refuses the graph or dies.
  std::optional<std::vector<Survey>> survey(const Test& test);

  /// A mismatch that it has seen stands, even if the reference then dies in looking closer.
  Verdict judge(const PreparedTest& prepared, const Outcome& outcome, bool thorough);

 private:
  /// `patience` replaces the limit on its time.
  Reply request(const Message& message, std::optional<Seconds> patience = {});

  Limits limits_;
  Seconds time_for_size_{0};
  Worker worker_;
  /// What the running worker was last sent.
  std::optional<GeneratorSettings> settings_;
};

}  // namespace strain
