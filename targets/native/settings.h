// From the name of one of our compiler's targets to the compiler's options.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "compiler/options.h"

namespace strain::native {

/// `target` is cpu, interp, cuda or cuda-sim. Under a sanitizer, a GPU's buffers get no guard
/// zones. Throws InputError for an unknown name, and EnvironmentError when there is no GPU.
compiler::Options options_for(const std::string& target, const std::vector<std::string>& faults,
                              bool is_under_sanitizer = false);

/// What the generator is to vary, and the share of graphs that get each.
std::map<std::string, double> option_shares(const compiler::Options& options);

}  // namespace strain::native
