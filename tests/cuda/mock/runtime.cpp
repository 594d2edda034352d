#include <cuda_runtime.h>
#include <dlfcn.h>

#include <chrono>
#include <cstdlib>
#include <cstring>
#include <exception>

#include "compiler/cuda/sim/simt.h"

extern "C" const char* __asan_default_options() { return "detect_leaks=0"; }

namespace {

constexpr size_t allocation_alignment = 256;

/// As on a GPU, it stays for the rest of the process.
cudaError_t sticky = cudaSuccess;

}  // namespace

const char* cudaGetErrorName(cudaError_t status) {
  return status == cudaErrorNoDevice ? "cudaErrorNoDevice" : "cudaErrorLaunchFailure";
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int) {
  properties->name = "the simulator";
  return dlopen("./units.so", RTLD_NOW) != nullptr ? cudaSuccess : cudaErrorNoDevice;
}

cudaError_t cudaDeviceSynchronize() { return sticky; }

cudaError_t cudaMalloc(void** address, size_t bytes) {
  *address = std::aligned_alloc(allocation_alignment, bytes + -bytes % allocation_alignment);
  return sticky;
}

cudaError_t cudaFree(void* address) {
  std::free(address);
  return sticky;
}

cudaError_t cudaMemset(void* to, int byte, size_t count) {
  std::memset(to, byte, count);
  return sticky;
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind) {
  std::memcpy(to, from, bytes);
  return sticky;
}

// The checker uses these two only to flush the cache and to time a copy.
cudaError_t cudaMemsetAsync(void*, int, size_t) { return sticky; }
cudaError_t cudaMemcpyAsync(void*, const void*, size_t, cudaMemcpyKind) { return sticky; }

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  *event = new double();
  return sticky;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return sticky;
}

cudaError_t cudaEventRecord(cudaEvent_t event) {
  using namespace std::chrono;
  *event = duration<double, std::milli>(steady_clock::now().time_since_epoch()).count();
  return sticky;
}

cudaError_t cudaEventSynchronize(cudaEvent_t) { return sticky; }

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t before, cudaEvent_t after) {
  *milliseconds = static_cast<float>(*after - *before);
  return sticky;
}

cudaError_t simulate_launch(void (*run)(void*, void**), void* kernel, dim3 blocks, dim3 threads,
                            void** arguments, size_t shared_bytes) {
  try {
    strain::compiler::cuda::run_grid(
        {"kernel", blocks.x, static_cast<int>(threads.x), static_cast<int>(shared_bytes)},
        [&] { run(kernel, arguments); });
  } catch (const std::exception&) {
    sticky = cudaErrorLaunchFailure;
  }
  return cudaSuccess;
}
