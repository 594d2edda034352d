add_executable(call-compiler call_compiler.cpp)
# Or strain_compiler. The tests have this build of it already.
target_link_libraries(call-compiler PRIVATE strain_compiler_asan)
strain_warnings(call-compiler)

add_dependencies(tests call-compiler)
add_test(NAME example COMMAND call-compiler)
set_tests_properties(example PROPERTIES PASS_REGULAR_EXPRESSION "^5 13 5 13 21 compiled 1 time")
