strain_program(strain-guided-fuzzer ON_DEMAND
  SOURCES guided_main.cpp harness.cpp
  LIBRARIES strain_native_guiding strain_generators strain_reports)
target_link_options(strain-guided-fuzzer PRIVATE -fsanitize=fuzzer)

# The parsers' own sources, built anew with libFuzzer's instrumentation.
foreach(library strain_graph strain_protocol)
  get_target_property(sources ${library} SOURCES)
  get_target_property(folder ${library} SOURCE_DIR)
  list(TRANSFORM sources PREPEND "${folder}/")
  list(APPEND parser_sources ${sources})
endforeach()
find_package(ICU REQUIRED COMPONENTS uc)
strain_library(strain_fuzzed_parsers
  SOURCES ${parser_sources}
  PUBLIC fmt::fmt ICU::uc nlohmann_json::nlohmann_json)
strain_precompile(strain_fuzzed_parsers)
target_include_directories(strain_fuzzed_parsers PUBLIC
  "${PROJECT_BINARY_DIR}/include-graph" "${PROJECT_BINARY_DIR}/include-process")
target_compile_options(strain_fuzzed_parsers PUBLIC
  -O1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize=vptr -fno-sanitize-recover=undefined)
target_link_options(strain_fuzzed_parsers PUBLIC -fsanitize=fuzzer,address,undefined)

strain_program(strain-graph-text-fuzzer CHECKOUT_ONLY
  SOURCES graph_text_main.cpp LIBRARIES strain_fuzzed_parsers)
strain_program(strain-protocol-fuzzer CHECKOUT_ONLY
  SOURCES protocol_main.cpp LIBRARIES strain_fuzzed_parsers)
