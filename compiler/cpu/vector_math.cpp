#include "compiler/cpu/vector_math.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sleef.h>

#include "compiler/cpu/jit.h"
#include "compiler/errors.h"

namespace strain::compiler {
namespace {

/// SLEEF has more, but sinh, cosh, asinh, acosh and fmod are wrong for some finite arguments.
constexpr std::array functions = {"acos",  "asin", "atan", "atan2", "atanh", "cos",
                                  "erf",   "exp",  "exp2", "expm1", "log",   "log10",
                                  "log1p", "log2", "pow",  "sin",   "tan",   "tanh"};

/// Its header declares only the forms that this file's own compiler flags allow.
void* open_sleef() {
  Dl_info found{};
  require(dladdr(reinterpret_cast<void*>(&Sleef_exp_u10), &found) != 0, "SLEEF is not loaded");
  return dlopen(found.dli_fname, RTLD_LAZY);
}

}  // namespace

std::string vector_function_name(std::string_view function, DType dtype) {
  const HostCpu& host = host_cpu();
  return fmt::format("Sleef_{}{}{}_u10{}", function, dtype == DType::F32 ? 'f' : 'd',
                     host.vector_bytes / size_of(dtype),
                     host.isa == "avx512" ? "avx512f" : host.isa);
}

const std::vector<Helper>& vector_functions() {
  static const std::vector<Helper> all = [] {
    void* library = open_sleef();
    std::vector<Helper> found;
    for (const char* function : functions) {
      for (const DType dtype : {DType::F32, DType::F64}) {
        const std::string name = vector_function_name(function, dtype);
        if (void* address = dlsym(library, name.c_str())) found.push_back({name, address});
      }
    }
    return found;
  }();
  return all;
}

}  // namespace strain::compiler
