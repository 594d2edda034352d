// A libcuda.so.1 whose memory is the host's, and whose every kernel copies 64 bytes from its first
// argument to its second. MOCK_CUDA names a function that is to fail, or "overrun" for a kernel
// that copies more, or "fault" for one that poisons the context.
#include <cuda.h>

#include <cstdlib>
#include <cstring>
#include <string_view>

namespace {

bool is_poisoned = false;

bool is_asked(std::string_view what) {
  const char* asked = std::getenv("MOCK_CUDA");
  return asked != nullptr && asked == what;
}

CUresult status_of(std::string_view function) {
  if (is_poisoned) return CUDA_ERROR_ILLEGAL_ADDRESS;
  return is_asked(function.substr(0, function.find('_'))) ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

void* pointer_to(CUdeviceptr address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace

CUresult cuInit(unsigned) { return status_of(__func__); }
CUresult cuCtxSetCurrent(CUcontext) { return status_of(__func__); }
CUresult cuDeviceGet(CUdevice*, int) { return status_of(__func__); }
CUresult cuDevicePrimaryCtxRetain(CUcontext*, CUdevice) { return status_of(__func__); }
CUresult cuModuleGetFunction(CUfunction*, CUmodule, const char*) { return status_of(__func__); }
CUresult cuModuleUnload(CUmodule) { return status_of(__func__); }
CUresult cuStreamSynchronize(CUstream) { return status_of(__func__); }

// NVRTC asks a driver that is loaded for this.
CUresult cuGetExportTable(const void**, const CUuuid*) { return CUDA_ERROR_NOT_FOUND; }

CUresult cuModuleLoadData(CUmodule*, const void* image) {
  return std::memcmp(image, "\177ELF", 4) == 0 ? status_of(__func__) : CUDA_ERROR_INVALID_IMAGE;
}

CUresult cuDriverGetVersion(int* version) {
  *version = is_asked("old") ? 11080 : CUDA_VERSION;
  return status_of(__func__);
}

CUresult cuDeviceGetName(char* name, int size, CUdevice) {
  std::strncpy(name, "Mock", size);
  return status_of(__func__);
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
  *value = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 9 : 0;
  return status_of(__func__);
}

CUresult cuGetErrorName(CUresult error, const char** name) {
  *name = error == CUDA_ERROR_ILLEGAL_ADDRESS ? "CUDA_ERROR_ILLEGAL_ADDRESS"
                                              : "CUDA_ERROR_INVALID_VALUE";
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  const CUresult status = status_of(__func__);
  if (status == CUDA_SUCCESS) *address = reinterpret_cast<CUdeviceptr>(std::malloc(bytes));
  return status;
}

CUresult cuMemFree(CUdeviceptr address) {
  std::free(pointer_to(address));
  return status_of(__func__);
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t bytes) {
  std::memcpy(to, pointer_to(from), bytes);
  return status_of(__func__);
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t bytes) {
  std::memcpy(pointer_to(to), from, bytes);
  return status_of(__func__);
}

CUresult cuMemsetD8(CUdeviceptr to, unsigned char byte, size_t count) {
  std::memset(pointer_to(to), byte, count);
  return status_of(__func__);
}

CUresult cuLaunchKernel(CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                        unsigned, CUstream, void** arguments, void**) {
  const CUresult status = status_of(__func__);
  is_poisoned |= is_asked("fault");
  if (is_poisoned) return status;
  const auto buffer = [&](int i) { return pointer_to(*static_cast<CUdeviceptr*>(arguments[i])); };
  std::memcpy(buffer(1), buffer(0), 64);
  if (is_asked("overrun")) std::memset(buffer(1), 0, 65);
  return status;
}
