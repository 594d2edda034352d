// The self-test of `doctor --gpu`: whether verdicts from a GPU can be trusted.
#pragma once

#include <string>
#include <vector>

namespace strain {

struct GpuCheck {
  std::string name;
  bool is_ok = false;
  std::string detail;
};

/// Our CUDA back end, then Inductor in that Python or the bundled one. A target that cannot start
/// gives one failed check. Each graph has a minute, so that the whole takes less than ten.
std::vector<GpuCheck> check_gpu(const std::string& python);

}  // namespace strain
