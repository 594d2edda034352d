strain_library(strain_graph
  SOURCES builtins.cpp dtype.cpp error.cpp files.cpp graph.cpp inputs.cpp lexer.cpp parser.cpp
          printer.cpp safetensors.cpp tensor.cpp token_reader.cpp verdict.cpp verifier.cpp
  PUBLIC fmt::fmt
  PRIVATE nlohmann_json::nlohmann_json)
