// NVIDIA's run-time compiler. It needs no GPU. Each function throws EnvironmentError when the
// library is missing, and Error, with the log from the second line on, when it refuses the source.
#pragma once

#include <string>
#include <vector>

namespace strain::compiler::cuda {

/// Such as "13.0".
std::string nvrtc_version();

/// Those that it can make machine code for, ascending: 80 stands for sm_80.
std::vector<int> nvrtc_architectures();

/// Without `optimize` it takes half the time.
std::string compile_to_cubin(const std::string& source, int architecture, bool optimize = true);
std::string compile_to_ptx(const std::string& source, int architecture = 80);

}  // namespace strain::compiler::cuda
