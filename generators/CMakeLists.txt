# Apart from the rest, so that the supervisor can use it without LibTorch.
strain_library(strain_generator_settings SOURCES samples/calls.cpp settings.cpp PUBLIC strain_graph)
strain_embed(strain_generator_settings "${CMAKE_CURRENT_SOURCE_DIR}/samples/calls.txt")

strain_library(strain_generators
  SOURCES builder.cpp generator.cpp landmarks.cpp motifs.cpp numbers.cpp operands.cpp
          operator_step.cpp palette.cpp snippets.cpp tangles.cpp variations.cpp
          arguments/draft.cpp arguments/geometry.cpp arguments/indices.cpp arguments/layers.cpp
          arguments/values.cpp
          extensions/blocks.cpp extensions/contexts.cpp extensions/edits.cpp
          extensions/mistakes.cpp extensions/outline.cpp
          mutation/input_edits.cpp mutation/mutate.cpp mutation/nudge.cpp mutation/regrowth.cpp
          samples/fitting.cpp
  PUBLIC strain_generator_settings strain_oracle)
strain_precompile(strain_generators)
