strain_test(cuda_test
  SOURCES kernels_test.cpp simt_test.cpp
  LIBRARIES compiler_test_support)

find_package(CudaHeaders REQUIRED)
add_library(mock_driver SHARED mock/driver.cpp)
target_link_libraries(mock_driver PRIVATE Cuda::headers)
set_target_properties(mock_driver PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin/mock")
strain_warnings(mock_driver)

set(checker "${PROJECT_SOURCE_DIR}/targets/cuda/checker")
add_executable(simulated-checker
  mock/runtime.cpp "${checker}/expectation.cpp" "${checker}/gpu.cpp" "${checker}/main.cpp")
target_include_directories(simulated-checker PRIVATE mock)
target_link_libraries(simulated-checker PRIVATE strain_compiler_asan)
target_compile_options(simulated-checker PRIVATE -O0)
set_target_properties(simulated-checker PROPERTIES ENABLE_EXPORTS ON)
strain_warnings(simulated-checker)

add_dependencies(tests mock_driver simulated-checker)
