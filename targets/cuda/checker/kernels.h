// How the generated kernels make themselves known to the checker.
#pragma once

#include <cuda_runtime.h>

using Launcher = cudaError_t (*)(unsigned blocks, unsigned threads, void** arguments,
                                 size_t shared_bytes);

bool add_kernel(const char* name, Launcher launcher);

// Many modules share a program, each in a namespace, so their kernels cannot have C linkage.
#define KERNEL __global__

// `module` is the case's name and the module's number.
#define ADD_KERNEL(module, kernel)                                                             \
  const bool added_##kernel = add_kernel(                                                      \
      module " " #kernel,                                                                      \
      [](unsigned blocks, unsigned threads, void** arguments, size_t shared_bytes) {           \
        return cudaLaunchKernel(kernel, dim3(blocks), dim3(threads), arguments, shared_bytes); \
      })
