// Random operators. The reference draws eager's numbers. Where a target has drawn its own, they are
// read off its results, held to their laws, and used in place of eager's.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "oracle/aten/binding.h"
#include "oracle/expectation.h"
#include "oracle/laws.h"

namespace strain::aten {

class Interpreter;

/// What is drawn while it lives is not taken from the stream.
class KeptStream {
 public:
  KeptStream();
  KeptStream(const KeptStream&) = delete;
  KeptStream& operator=(const KeptStream&) = delete;
  ~KeptStream();

 private:
  at::Tensor state_;
};

class Draws {
 public:
  /// Until this is first called, the ensemble refuses a random operator.
  void seed(uint64_t seed);
  /// The draws of this call are the target's, which returned `outputs` as in `result`.
  void read_from(const std::vector<Argument>& outputs, const CallResult& result);
  Draws for_rehearsal() const;

  /// Whether `run` is to run it.
  bool is_drawing(const BoundCall& call) const;
  Stack run(const BoundCall& call, const std::vector<std::string>& names, Interpreter& interpreter);

  /// The first of the target's draws that no honest generator gives.
  std::optional<BrokenLaw> broken_law;

 private:
  /// Undefined if the target has not returned that variable, or in another shape or dtype.
  at::Tensor returned(const std::vector<std::string>& names, size_t position,
                      const at::Tensor& like) const;
  Stack run_dropout(const BoundCall& call, const std::vector<std::string>& names,
                    Interpreter& interpreter);
  void check(const std::string& name, const Law& law, std::vector<double> values);

  bool is_seeded_ = false;
  /// By name. Nothing while the draws are eager's.
  std::optional<std::map<std::string, at::Tensor>> returned_;
  /// Of all calls.
  std::vector<Draw> earlier_;
};

}  // namespace strain::aten
