# Runs tests in a variant of our compiler. The workers, the fuzzer and the tests share it.
add_library(native_objects OBJECT EXCLUDE_FROM_ALL record_launches.cpp run_test.cpp settings.cpp)
add_library(native_main OBJECT EXCLUDE_FROM_ALL main.cpp)
target_compile_definitions(native_main PRIVATE STRAIN_VERSION="${PROJECT_VERSION}")
foreach(objects native_objects native_main)
  target_link_libraries(${objects} PRIVATE strain_protocol)
  target_include_directories(${objects} PRIVATE "${PROJECT_BINARY_DIR}/include-compiler")
  strain_expose_headers(${objects})
  strain_warnings(${objects})
endforeach()

foreach(variant "" _asan _guiding _counting)
  strain_library(strain_native${variant}
    SOURCES $<TARGET_OBJECTS:native_objects>
    PUBLIC strain_compiler${variant} strain_protocol)
endforeach()

strain_program(strain-native-worker SOURCES $<TARGET_OBJECTS:native_main> LIBRARIES strain_native_asan)
# For a GPU, whose driver and compute-sanitizer do not expect AddressSanitizer.
strain_program(strain-plain-worker ON_DEMAND
  SOURCES $<TARGET_OBJECTS:native_main> LIBRARIES strain_native)
strain_program(strain-checked-worker ON_DEMAND
  SOURCES $<TARGET_OBJECTS:native_main> LIBRARIES strain_native_guiding)
strain_program(strain-coverage-worker CHECKOUT_ONLY
  SOURCES $<TARGET_OBJECTS:native_main> LIBRARIES strain_native_counting)
