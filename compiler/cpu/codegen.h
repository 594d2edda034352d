// From the loop IR to LLVM's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "compiler/cpu/vector_math.h"
#include "compiler/ir/loops.h"

namespace llvm {
class Module;
}

namespace strain::compiler {

/// Runs a slice of the outermost axis, and returns 0 when a Check failed. Sanitized code keeps in
/// `line` the number of the access that it is making, as line_of takes it.
using KernelFunction = int32_t (*)(std::byte* const* buffers, const int64_t* symbols,
                                   const double* reals, int64_t begin, int64_t end, int32_t* line);

/// Adds a KernelFunction of that name to the module.
void emit_kernel(const Kernel& kernel, const std::string& name, llvm::Module& module);

/// The functions that generated code calls, other than the C library's.
std::vector<Helper> helpers();

}  // namespace strain::compiler
