find_package(Boost 1.88 REQUIRED CONFIG)
find_package(ICU REQUIRED COMPONENTS uc)

strain_library(strain_graph
  SOURCES builtins.cpp dtype.cpp edits.cpp error.cpp extensions.cpp files.cpp graph.cpp inputs.cpp
          lexer.cpp numbers.cpp parser.cpp
          printable.cpp printer.cpp rate.cpp safetensors.cpp seal.cpp spelling.cpp tensor.cpp
          token_reader.cpp verdict.cpp verifier.cpp walk.cpp writer.cpp
          operators.cpp operators/draws.cpp operators/traits.cpp
          operators/indexing.cpp operators/layers.cpp operators/pointwise.cpp
          operators/reductions.cpp operators/views_and_moves.cpp
  PUBLIC fmt::fmt
  PRIVATE Boost::headers ICU::uc nlohmann_json::nlohmann_json)
strain_precompile(strain_graph)
