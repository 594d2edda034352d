// Compiles CUDA source for the host, with Clang.
#pragma once

#include <string>

namespace strain::compiler::cuda {

/// An object file that needs `simt_symbols()`. Line numbers are those of `source`. Throws Error
/// when Clang refuses it, and EnvironmentError when Clang cannot be run.
std::string compile_for_simulation(const std::string& source);

}  // namespace strain::compiler::cuda
