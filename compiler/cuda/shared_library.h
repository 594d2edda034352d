// NVIDIA's libraries are opened at run time, so that one build serves machines without them.
#pragma once

#include <dlfcn.h>

#include <initializer_list>
#include <string>

#include "graph/error.h"

namespace strain::compiler::cuda {

/// It stays open until the process ends.
class SharedLibrary {
 public:
  /// Opens the first of `files` that can be opened, or throws EnvironmentError with `advice`.
  SharedLibrary(std::initializer_list<const char*> files, const std::string& advice) {
    for (const char* file : files) {
      handle_ = dlopen(file, RTLD_NOW | RTLD_LOCAL);
      if (handle_ != nullptr) return;
    }
    throw EnvironmentError(advice + " (" + dlerror() + ")");
  }

  template <typename Pointer>
  Pointer function(const char* name) const {
    void* address = dlsym(handle_, name);
    if (address == nullptr) throw EnvironmentError(std::string("CUDA is too old: ") + dlerror());
    return reinterpret_cast<Pointer>(address);
  }

 private:
  void* handle_ = nullptr;
};

}  // namespace strain::compiler::cuda

// Declares a member that stands for the function `name` of the member `library`. The name goes
// through NVIDIA's macros first, which choose a version of the function.
#define STRAIN_QUOTE(name) #name
// NOLINTBEGIN(bugprone-macro-parentheses): a declarator cannot have them.
#define STRAIN_IMPORT(name) \
  decltype(&::name) name = library.function<decltype(&::name)>(STRAIN_QUOTE(name))
// NOLINTEND(bugprone-macro-parentheses)
