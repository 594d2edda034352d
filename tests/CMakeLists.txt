find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

add_custom_target(tests)
add_dependencies(tests programs)

# strain_test(NAME SOURCES ... LIBRARIES ...): a GoogleTest program that CTest runs.
function(strain_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES} GTest::gtest_main GTest::gmock rapidcheck)
  target_compile_definitions(${name} PRIVATE STRAIN_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  # Optimizing test bodies costs more build time than it saves.
  target_compile_options(${name} PRIVATE -O0)
  strain_expose_headers(${name})
  strain_warnings(${name})
  add_dependencies(tests ${name})
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1" TIMEOUT 1200)
endfunction()

add_subdirectory(compiler)
add_subdirectory(python)
