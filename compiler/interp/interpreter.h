// A back end that runs the loop IR as it is, and checks the bounds of every access.
#pragma once

#include <memory>

#include "compiler/runtime/kernels.h"

namespace strain::compiler {

/// It serves any program. Its `run` throws BoundsError.
std::unique_ptr<Kernels> make_interpreter();

}  // namespace strain::compiler
