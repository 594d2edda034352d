find_package(CLI11 REQUIRED)

add_executable(strain-oracle-bench
  oracle/formulas.cpp oracle/honest.cpp oracle/main.cpp oracle/planted_errors.cpp
  oracle/rival_rules.cpp oracle/tracer.cpp)
target_link_libraries(strain-oracle-bench PRIVATE strain_generators CLI11::CLI11)
strain_expose_headers(strain-oracle-bench)
strain_warnings(strain-oracle-bench)
set_source_files_properties(oracle/main.cpp PROPERTIES COMPILE_OPTIONS -O0)

# A short, seeded run guards against false alarms.
add_dependencies(tests strain-oracle-bench)
add_test(NAME honest-compiler COMMAND strain-oracle-bench --graphs 2000 --plant-every 100)

add_executable(strain-time-compiler time_compiler.cpp)
target_link_libraries(strain-time-compiler PRIVATE strain_compiler)
strain_warnings(strain-time-compiler)
