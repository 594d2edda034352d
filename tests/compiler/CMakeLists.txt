strain_test(compiler_test
  SOURCES calls_test.cpp index_test.cpp layers_test.cpp memory_test.cpp operators_test.cpp
          passes_test.cpp schedule_test.cpp support.cpp worker_test.cpp
  LIBRARIES strain_native_asan strain_process)
target_compile_definitions(compiler_test PRIVATE
  STRAIN_NATIVE_WORKER="$<TARGET_FILE:strain-native-worker>")
add_dependencies(compiler_test strain-native-worker)
