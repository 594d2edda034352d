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

strain_test(graph-tests
  SOURCES graph/inputs_test.cpp graph/language_test.cpp
  LIBRARIES strain_graph strain_process)
strain_test(process-tests SOURCES process/worker_test.cpp LIBRARIES strain_targets)
strain_test(oracle-tests SOURCES oracle/extensions_test.cpp oracle/verdicts_test.cpp LIBRARIES strain_oracle)
strain_test(generator-tests
  SOURCES generators/generator_test.cpp generators/mutation_test.cpp
  LIBRARIES strain_generators)
strain_test(fuzz-tests
  SOURCES fuzz/reducer_test.cpp fuzz/reports_test.cpp fuzz/signature_test.cpp
          fuzz/steering_test.cpp
  LIBRARIES strain_fuzz strain_generators)

# The command line, as users meet it.
foreach(topic campaigns cluster cuda extensions faults files flags flaky folders gpu guided
              installation interruptions manual models nights optional_targets own_targets package
              production programs replay reports review steering untrusted_files users_files)
  add_test(NAME command-line-${topic}
           COMMAND "${STRAIN_PYTHON}" -m pytest -q -rs -p no:cacheprovider cli/test_${topic}.py
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(command-line-${topic} PROPERTIES
    ENVIRONMENT "STRAIN=$<TARGET_FILE:strain>;CMAKE=${CMAKE_COMMAND}" TIMEOUT 1800)
endforeach()
# Triton takes 0.9 GB, so this runs only with `tests/run -C triton`.
add_test(NAME inductor-sim CONFIGURATIONS triton
         COMMAND "${STRAIN_PYTHON}" -m pytest -q -p no:cacheprovider cli/test_inductor_sim.py
         WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
set_tests_properties(inductor-sim PROPERTIES ENVIRONMENT "STRAIN=$<TARGET_FILE:strain>" TIMEOUT 1800)
# These fetch PyTorch and other compilers: `tests/run -C downloads -R downloads`.
add_test(NAME downloads CONFIGURATIONS downloads
         COMMAND "${STRAIN_PYTHON}" -m pytest -q -p no:cacheprovider cli/test_downloads.py
         WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
set_tests_properties(downloads PROPERTIES ENVIRONMENT "STRAIN=$<TARGET_FILE:strain>" TIMEOUT 7200)
add_dependencies(tests strain-checked-worker strain-coverage-worker strain-guided-fuzzer
                       strain-graph-text-fuzzer strain-protocol-fuzzer)

foreach(target cpu interp cuda-sim)
  add_test(NAME replay-${target} COMMAND strain replay --target ${target})
endforeach()

add_subdirectory(compiler)
add_subdirectory(cuda)
add_subdirectory(python)
