strain_library(compiler_test_support SOURCES support.cpp PUBLIC strain_native_asan GTest::gtest)

strain_test(compiler_test
  SOURCES calls_test.cpp index_test.cpp layers_test.cpp memory_test.cpp operators_test.cpp
          passes_test.cpp schedule_test.cpp worker_test.cpp
  LIBRARIES compiler_test_support strain_targets)
strain_precompile(compiler_test gmock/gmock.h)
target_compile_definitions(compiler_test PRIVATE
  STRAIN_NATIVE_WORKER="$<TARGET_FILE:strain-native-worker>")
add_dependencies(compiler_test strain-native-worker)

strain_test(pass_properties
  SOURCES pass_properties_test.cpp
  LIBRARIES compiler_test_support strain_generators)
