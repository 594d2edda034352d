#include "compiler/cuda/driver/api.h"

#include <fmt/format.h>

#include <cstdio>

#include "compiler/errors.h"

namespace strain::compiler::cuda {

const char* DriverApi::name_of(CUresult status) const {
  const char* name = nullptr;
  return cuGetErrorName(status, &name) == CUDA_SUCCESS ? name : "an unknown CUDA error";
}

void DriverApi::check(CUresult status, const char* doing) const {
  if (status == CUDA_SUCCESS) return;
  const std::string message = fmt::format("{} in {}", name_of(status), doing);
  if (cuStreamSynchronize(nullptr) != CUDA_SUCCESS) throw DeviceLost(message);
  if (status == CUDA_ERROR_OUT_OF_MEMORY) throw Unsupported("the GPU is out of memory");
  throw Error(message);
}

void DriverApi::warn(CUresult status, const char* doing) const {
  // Once the context is lost, every call repeats the error that has been thrown.
  if (status == CUDA_SUCCESS || cuStreamSynchronize(nullptr) != CUDA_SUCCESS) return;
  std::fprintf(stderr, "%s in %s\n", name_of(status), doing);
}

}  // namespace strain::compiler::cuda
