cmake_minimum_required(VERSION 3.25)
if(SKBUILD)
  include(cmake/WheelToolchain.cmake)
endif()
project(Strain VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
if(NOT CMAKE_BUILD_TYPE)
  # Assertions stay on, and sanitizer reports name lines.
  add_compile_options(-O2 -g1)
endif()

option(STRAIN_WERROR "Treat warnings as errors" OFF)
option(STRAIN_TESTS "Define the tests and benchmarks (needs GoogleTest and RapidCheck)" ON)
find_program(STRAIN_PYTHON NAMES python3 DOC "The default Python of the Python targets")

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(Libraries)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

# What ./strain needs in order to run.
add_custom_target(programs)

foreach(folder graph process oracle generators reports targets fuzz)
  add_subdirectory(${folder})
endforeach()

if(SKBUILD)
  include(InstallWheel)
  return()
endif()

# Our own compiler, and all that holds it.
foreach(folder compiler targets/native fuzz/libfuzzer)
  add_subdirectory(${folder})
endforeach()

include(InstallData)

# The source in a wheel comes without its tests.
if(STRAIN_TESTS AND EXISTS "${PROJECT_SOURCE_DIR}/tests/CMakeLists.txt")
  enable_testing()
  add_subdirectory(tests EXCLUDE_FROM_ALL)
  add_subdirectory(bench EXCLUDE_FROM_ALL)
  add_subdirectory(examples EXCLUDE_FROM_ALL)
endif()
