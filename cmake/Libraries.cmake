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

# strain_precompile(TARGET [HEADER...]): parses those and the usual library headers once for all of
# its files, which saves over a second on each. It pays from five files on. clang-tidy does without,
# and so notices a missing include.
function(strain_precompile target)
  set(headers algorithm array chrono cmath filesystem functional map memory numeric optional ranges
              set span string unordered_map variant vector fmt/format.h fmt/ranges.h ${ARGN})
  list(TRANSFORM headers REPLACE ".+" "<\\0>")
  target_precompile_headers(${target} PRIVATE ${headers})
  # So that ccache knows the same headers again in a new build.
  target_compile_options(${target} PRIVATE "SHELL:-Xclang -fno-pch-timestamp")
endfunction()

# strain_library(NAME SOURCES ... [PUBLIC libraries...] [PRIVATE libraries...])
function(strain_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PUBLIC;PRIVATE")
  add_library(${name} STATIC EXCLUDE_FROM_ALL ${arg_SOURCES})
  target_link_libraries(${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  strain_expose_headers(${name})
  strain_warnings(${name})
endfunction()

# strain_program(NAME [ON_DEMAND | CHECKOUT_ONLY] SOURCES ... LIBRARIES ...): an executable that
# ./strain needs: always, or only for the commands that it builds it for. It is installed if it has
# been built, unless it is of use only in a checkout.
function(strain_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "ON_DEMAND;CHECKOUT_ONLY" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_LIBRARIES})
  strain_expose_headers(${name})
  strain_warnings(${name})
  if(arg_CHECKOUT_ONLY)
    set_target_properties(${name} PROPERTIES EXCLUDE_FROM_ALL ON)
  elseif(arg_ON_DEMAND)
    install(TARGETS ${name} DESTINATION libexec/strain OPTIONAL)
  else()
    install(TARGETS ${name} DESTINATION libexec/strain)
    add_dependencies(programs ${name})
  endif()
endfunction()

# strain_embed(TARGET FILE...): lets the target's sources include "NAME.inc", a string literal that
# holds the file NAME.
function(strain_embed target)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/embedded")
  foreach(file ${ARGN})
    get_filename_component(name "${file}" NAME)
    file(READ "${file}" text)
    file(CONFIGURE OUTPUT "${folder}/${name}.inc" CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
  endforeach()
  target_include_directories(${target} PRIVATE "${folder}")
endfunction()
