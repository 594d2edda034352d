find_package(LibTorch REQUIRED)

strain_library(strain_oracle
  SOURCES allowances.cpp comparison.cpp elements.cpp envelope.cpp expectation.cpp laws.cpp
          lifetimes.cpp oracle.cpp refusals.cpp
          aten/binding.cpp aten/blocks.cpp aten/confinement.cpp aten/draws.cpp aten/ensemble.cpp
          aten/error_model.cpp aten/interpreter.cpp
          aten/evaluation.cpp aten/guard_zones.cpp aten/hazards.cpp aten/norm_terms.cpp
          aten/overloads.cpp aten/selection_hazards.cpp aten/shadow_run.cpp aten/step.cpp
          aten/taint.cpp aten/tensors.cpp aten/unwritten.cpp
  PUBLIC strain_graph
  PRIVATE LibTorch::cpu)
strain_precompile(strain_oracle ATen/core/Tensor.h ATen/core/ivalue.h)
# Without errno, the square roots in the noise loops are single instructions.
target_compile_options(strain_oracle PRIVATE -fno-math-errno)
