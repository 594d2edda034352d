# How Strain's folders become CMake targets.

function(strain_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-missing-field-initializers
                                           $<$<BOOL:${STRAIN_WERROR}>:-Werror>)
endfunction()

# Lets `target` and its users include "FOLDER/header.h" for the current top-level folder only, so
# that including a folder without linking its target fails to compile.
function(strain_expose_headers target)
  file(RELATIVE_PATH folder "${PROJECT_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}")
  string(REGEX REPLACE "/.*" "" folder "${folder}")
  set(root "${PROJECT_BINARY_DIR}/include-${folder}")
  file(MAKE_DIRECTORY "${root}")
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/${folder}" "${root}/${folder}" SYMBOLIC)
  target_include_directories(${target} PUBLIC "${root}")
endfunction()

# strain_library(NAME SOURCES ... [PUBLIC libraries...] [PRIVATE libraries...])
function(strain_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PUBLIC;PRIVATE")
  add_library(${name} STATIC EXCLUDE_FROM_ALL ${arg_SOURCES})
  target_link_libraries(${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  strain_expose_headers(${name})
  strain_warnings(${name})
endfunction()

# strain_program(NAME SOURCES ... LIBRARIES ...): an executable that ./strain needs.
function(strain_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES})
  strain_expose_headers(${name})
  strain_warnings(${name})
  add_dependencies(programs ${name})
endfunction()
