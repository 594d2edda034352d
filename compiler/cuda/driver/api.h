// CUDA's driver API, found at run time.
#pragma once

#include <cuda.h>

#include "compiler/cuda/shared_library.h"

namespace strain::compiler::cuda {

inline constexpr const char* no_gpu =
    "the target cuda needs an NVIDIA GPU and its driver, and found none. --target cuda-sim runs "
    "the same kernels without one";

/// Throws EnvironmentError when there is no driver.
struct DriverApi {
  SharedLibrary library{{"libcuda.so.1"}, no_gpu};
  STRAIN_IMPORT(cuCtxSetCurrent);
  STRAIN_IMPORT(cuDeviceGet);
  STRAIN_IMPORT(cuDeviceGetAttribute);
  STRAIN_IMPORT(cuDeviceGetName);
  STRAIN_IMPORT(cuDevicePrimaryCtxRetain);
  STRAIN_IMPORT(cuDriverGetVersion);
  STRAIN_IMPORT(cuGetErrorName);
  STRAIN_IMPORT(cuInit);
  STRAIN_IMPORT(cuLaunchKernel);
  STRAIN_IMPORT(cuMemAlloc);
  STRAIN_IMPORT(cuMemFree);
  STRAIN_IMPORT(cuMemcpyDtoH);
  STRAIN_IMPORT(cuMemcpyHtoD);
  STRAIN_IMPORT(cuMemsetD8);
  STRAIN_IMPORT(cuModuleGetFunction);
  STRAIN_IMPORT(cuModuleLoadData);
  STRAIN_IMPORT(cuModuleUnload);
  STRAIN_IMPORT(cuStreamSynchronize);

  const char* name_of(CUresult status) const;

  /// Throws unless `status` is success: DeviceLost if the error stays with the context,
  /// Unsupported if the GPU is out of memory, and otherwise Error. `doing` names the call.
  void check(CUresult status, const char* doing) const;

  /// For destructors, which cannot throw. A lost device shows again in the next call.
  void warn(CUresult status, const char* doing) const;
};

}  // namespace strain::compiler::cuda
