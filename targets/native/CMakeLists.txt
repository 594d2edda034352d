# Runs tests in our compiler. The worker and the compiler's own tests share it.
strain_library(strain_native
  SOURCES run_test.cpp
  PUBLIC strain_compiler_asan)

strain_program(strain-native-worker
  SOURCES main.cpp
  LIBRARIES strain_native strain_protocol)
target_compile_definitions(strain-native-worker PRIVATE STRAIN_VERSION="${PROJECT_VERSION}")
