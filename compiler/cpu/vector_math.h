// SLEEF's vector forms of the C library's functions.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "graph/dtype.h"

namespace strain::compiler {

/// A function of the process that generated code may call.
struct Helper {
  std::string name;
  void* address;
};

/// Those for the host's vectors. Each is within one unit in the last place for every argument.
const std::vector<Helper>& vector_functions();

/// The name that `function` of libm would have among them; the lanes fill one vector register.
std::string vector_function_name(std::string_view function, DType dtype);

}  // namespace strain::compiler
