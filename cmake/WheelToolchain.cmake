# A wheel is built with the compilers and libraries of environment.yml, whoever starts the build.
execute_process(
  COMMAND "${CMAKE_COMMAND}" -E env "STRAIN_PYTHON=${Python_EXECUTABLE}" bash -c [[
    source scripts/setup.sh && require_environment environment.yml "$STRAIN_ENV" &&
    printf '%s;%s' "$STRAIN_ENV" "$STRAIN_CACHE"]]
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  OUTPUT_VARIABLE folders
  COMMAND_ERROR_IS_FATAL ANY)
list(POP_FRONT folders environment cache)

set(CMAKE_C_COMPILER "${environment}/bin/clang" CACHE FILEPATH "" FORCE)
set(CMAKE_CXX_COMPILER "${environment}/bin/clang++" CACHE FILEPATH "" FORCE)
set(CMAKE_CXX_COMPILER_LAUNCHER env "CCACHE_DIR=${cache}/ccache" CCACHE_NOHASHDIR=1
    CCACHE_SLOPPINESS=time_macros "CCACHE_BASEDIR=${CMAKE_CURRENT_SOURCE_DIR}" "${environment}/bin/ccache")
set(CMAKE_LINKER_TYPE LLD)
set(CMAKE_PREFIX_PATH "${environment}")
