#include "compiler/cuda/nvrtc.h"

#include <fmt/format.h>
#include <nvrtc.h>

#include "compiler/cuda/shared_library.h"
#include "compiler/errors.h"

namespace strain::compiler::cuda {
namespace {

struct Nvrtc {
  SharedLibrary library{{STRAIN_NVRTC_LIBRARY, "libnvrtc.so.13"},
                        "the CUDA back end needs NVRTC 13, which is part of the CUDA Toolkit"};
  STRAIN_IMPORT(nvrtcCompileProgram);
  STRAIN_IMPORT(nvrtcCreateProgram);
  STRAIN_IMPORT(nvrtcDestroyProgram);
  STRAIN_IMPORT(nvrtcGetCUBIN);
  STRAIN_IMPORT(nvrtcGetCUBINSize);
  STRAIN_IMPORT(nvrtcGetErrorString);
  STRAIN_IMPORT(nvrtcGetNumSupportedArchs);
  STRAIN_IMPORT(nvrtcGetPTX);
  STRAIN_IMPORT(nvrtcGetPTXSize);
  STRAIN_IMPORT(nvrtcGetProgramLog);
  STRAIN_IMPORT(nvrtcGetProgramLogSize);
  STRAIN_IMPORT(nvrtcGetSupportedArchs);
  STRAIN_IMPORT(nvrtcVersion);
};

const Nvrtc& nvrtc() {
  static const Nvrtc functions;
  return functions;
}

void check(nvrtcResult result) {
  if (result != NVRTC_SUCCESS) throw Error(nvrtc().nvrtcGetErrorString(result));
}

class Compilation {
 public:
  explicit Compilation(const std::string& source) {
    check(nvrtc().nvrtcCreateProgram(&program_, source.c_str(), "kernels.cu", 0, nullptr, nullptr));
  }
  Compilation(const Compilation&) = delete;
  Compilation& operator=(const Compilation&) = delete;
  ~Compilation() { nvrtc().nvrtcDestroyProgram(&program_); }

  void run(const std::string& architecture, bool optimize) {
    const std::string flag = "--gpu-architecture=" + architecture;
    // Contracting a*b + c would make a GPU round otherwise than the simulator and the CPU.
    std::vector<const char*> flags = {flag.c_str(), "--fmad=false", "--minimal"};
    if (!optimize) flags.push_back("--Ofast-compile=max");
    const nvrtcResult result =
        nvrtc().nvrtcCompileProgram(program_, static_cast<int>(flags.size()), flags.data());
    if (result == NVRTC_SUCCESS) return;
    throw Error(fmt::format("{} for {}\n{}", nvrtc().nvrtcGetErrorString(result), architecture,
                            fetch(nvrtc().nvrtcGetProgramLogSize, nvrtc().nvrtcGetProgramLog)));
  }

  template <typename GetSize, typename Get>
  std::string fetch(GetSize get_size, Get get) const {
    size_t size = 0;
    check(get_size(program_, &size));
    std::string bytes(size, '\0');
    check(get(program_, bytes.data()));
    return bytes;
  }

 private:
  nvrtcProgram program_ = nullptr;
};

}  // namespace

std::string nvrtc_version() {
  int major = 0;
  int minor = 0;
  check(nvrtc().nvrtcVersion(&major, &minor));
  return fmt::format("{}.{}", major, minor);
}

std::vector<int> nvrtc_architectures() {
  int count = 0;
  check(nvrtc().nvrtcGetNumSupportedArchs(&count));
  std::vector<int> architectures(count);
  check(nvrtc().nvrtcGetSupportedArchs(architectures.data()));
  return architectures;
}

std::string compile_to_cubin(const std::string& source, int architecture, bool optimize) {
  Compilation compilation(source);
  compilation.run(fmt::format("sm_{}", architecture), optimize);
  return compilation.fetch(nvrtc().nvrtcGetCUBINSize, nvrtc().nvrtcGetCUBIN);
}

std::string compile_to_ptx(const std::string& source, int architecture) {
  Compilation compilation(source);
  compilation.run(fmt::format("compute_{}", architecture), true);
  std::string text = compilation.fetch(nvrtc().nvrtcGetPTXSize, nvrtc().nvrtcGetPTX);
  text.pop_back();  // Its terminator.
  return text;
}

}  // namespace strain::compiler::cuda
