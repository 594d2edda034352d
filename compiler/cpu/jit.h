// The back end that makes native code, through LLVM's ORC.
#pragma once

#include <memory>
#include <string>

#include "compiler/cpu/vector_math.h"
#include "compiler/options.h"
#include "compiler/runtime/kernels.h"

namespace strain::compiler {

struct HostCpu {
  /// "avx512", "avx2" or "sse2".
  std::string isa;
  int vector_bytes = 16;
  std::string llvm_version;
  /// Whether it has instructions between f16 and f32.
  bool converts_f16 = false;
};

const HostCpu& host_cpu();

/// The code has AddressSanitizer's checks if the compiler itself has, and is freed with the result.
/// Not for use from several threads at once.
std::unique_ptr<Kernels> compile_for_cpu(const LoopProgram& program, const Options& options);

/// An object file, linked into this process for as long as this lives.
class LoadedObject {
 public:
  /// It may use `helpers` and the process's own symbols.
  LoadedObject(std::string_view object, std::span<const Helper> helpers);
  LoadedObject(const LoadedObject&) = delete;
  LoadedObject& operator=(const LoadedObject&) = delete;
  ~LoadedObject();

  void* address_of(const std::string& symbol) const;

 private:
  struct Library;
  std::unique_ptr<Library> library_;
};

}  // namespace strain::compiler
