// From the loop IR to LLVM's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "compiler/ir/loops.h"

namespace llvm {
class Module;
}

namespace strain::compiler {

/// Returns 0 when a Check failed.
using KernelFunction = int32_t (*)(std::byte* const* buffers, const int64_t* symbols,
                                   const double* reals);

/// Adds a KernelFunction of that name to the module.
void emit_kernel(const Kernel& kernel, const std::string& name, llvm::Module& module);

struct Helper {
  std::string name;
  void* address;
};

/// The functions of ours that generated code calls. The others are the C library's.
std::vector<Helper> helpers();

}  // namespace strain::compiler
