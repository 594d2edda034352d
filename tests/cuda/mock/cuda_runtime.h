// As much of CUDA's runtime API as the exported checker uses, on top of the simulator. Kernels come
// from ./units.so, which a host compiler builds with compiler/cuda/sim/builtins.cuh.
#pragma once

#include <stddef.h>

enum cudaError_t { cudaSuccess, cudaErrorLaunchFailure, cudaErrorNoDevice };
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice };
using cudaEvent_t = double*;

struct cudaDeviceProp {
  const char* name;
};

struct dim3 {
  explicit dim3(unsigned x) : x(x) {}
  unsigned x;
};

const char* cudaGetErrorName(cudaError_t status);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device);
cudaError_t cudaDeviceSynchronize();
cudaError_t cudaMalloc(void** address, size_t bytes);
cudaError_t cudaFree(void* address);
cudaError_t cudaMemset(void* to, int byte, size_t count);
cudaError_t cudaMemsetAsync(void* to, int byte, size_t count);
cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind);
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind);
cudaError_t cudaEventCreate(cudaEvent_t* event);
cudaError_t cudaEventDestroy(cudaEvent_t event);
cudaError_t cudaEventRecord(cudaEvent_t event);
cudaError_t cudaEventSynchronize(cudaEvent_t event);
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t before, cudaEvent_t after);

cudaError_t simulate_launch(void (*run)(void* kernel, void** arguments), void* kernel, dim3 blocks,
                            dim3 threads, void** arguments, size_t shared_bytes);

template <typename Kernel>
cudaError_t cudaLaunchKernel(Kernel* kernel, dim3 blocks, dim3 threads, void** arguments,
                             size_t shared_bytes) {
  const auto run = [](void* one, void** all) { simt_invoke(reinterpret_cast<Kernel*>(one), all); };
  return simulate_launch(run, reinterpret_cast<void*>(kernel), blocks, threads, arguments,
                         shared_bytes);
}
