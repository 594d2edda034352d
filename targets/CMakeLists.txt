# The supervisor's side of every target. The workers themselves are in native/ and python/.
strain_library(strain_targets
  SOURCES catalog.cpp deaths.cpp options.cpp promises.cpp releases.cpp target.cpp cuda/folder.cpp
  PUBLIC strain_process)
strain_precompile(strain_targets nlohmann/json.hpp)
strain_embed(strain_targets "${CMAKE_CURRENT_SOURCE_DIR}/pytorch_options.txt")
set_source_files_properties(catalog.cpp PROPERTIES COMPILE_DEFINITIONS
  "STRAIN_PYTHON=\"${STRAIN_PYTHON}\";STRAIN_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"")
