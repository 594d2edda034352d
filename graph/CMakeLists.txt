strain_library(strain_graph
  SOURCES builtins.cpp dtype.cpp edits.cpp error.cpp files.cpp graph.cpp inputs.cpp lexer.cpp parser.cpp
          printer.cpp safetensors.cpp spelling.cpp tensor.cpp token_reader.cpp verdict.cpp
          verifier.cpp
          operators.cpp operators/indexing.cpp operators/layers.cpp operators/pointwise.cpp
          operators/reductions.cpp operators/views_and_moves.cpp
  PUBLIC fmt::fmt
  PRIVATE nlohmann_json::nlohmann_json)
