# The headers of the driver API and NVRTC, and where NVRTC is. Both libraries are opened at run
# time, so nothing is linked, and neither nvcc nor a driver is needed.
set(roots "$ENV{CUDA_HOME}" /usr/local/cuda)
find_path(CudaHeaders_DRIVER cuda.h PATHS ${roots} PATH_SUFFIXES targets/x86_64-linux/include include)
find_path(CudaHeaders_NVRTC nvrtc.h PATHS ${roots} PATH_SUFFIXES targets/x86_64-linux/include include)
find_library(NVRTC_LIBRARY nvrtc PATHS ${roots} PATH_SUFFIXES lib64)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(CudaHeaders
  REQUIRED_VARS CudaHeaders_DRIVER CudaHeaders_NVRTC NVRTC_LIBRARY)
if(CudaHeaders_FOUND AND NOT TARGET Cuda::headers)
  add_library(Cuda::headers INTERFACE IMPORTED)
  target_include_directories(Cuda::headers INTERFACE "${CudaHeaders_DRIVER}" "${CudaHeaders_NVRTC}")
endif()
