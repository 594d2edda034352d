find_package(LLVM 21.1 REQUIRED CONFIG)
if(LLVM_LINK_LLVM_DYLIB)
  set(llvm_libraries LLVM)
else()
  llvm_map_components_to_libnames(llvm_libraries orcjit passes instrumentation native)
endif()

# The files that see LLVM are never sanitized: its inline allocators poison memory when they are,
# and the library's own copies of them do not unpoison it. One build also serves every variant.
add_library(strain_compiler_llvm OBJECT EXCLUDE_FROM_ALL
  cpu/accesses.cpp cpu/codegen.cpp cpu/function_builder.cpp cpu/jit.cpp cpu/scalar_emitter.cpp
  cpu/transposed_tile.cpp)
target_include_directories(strain_compiler_llvm SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(strain_compiler_llvm PRIVATE strain_graph)
strain_expose_headers(strain_compiler_llvm)
strain_warnings(strain_compiler_llvm)

set(sources
  function.cpp pipeline.cpp
  cpu/vector_math.cpp
  faults/faults.cpp faults/lost_offset.cpp faults/tail_store.cpp faults/wrong_stride.cpp
  frontend/assumptions.cpp frontend/builtins.cpp frontend/decompose.cpp frontend/expr.cpp
  frontend/operand.cpp frontend/operation.cpp frontend/specializer.cpp frontend/strides.cpp
  frontend/trace.cpp
  index/index.cpp index/inspect.cpp index/simplify.cpp
  interp/interpreter.cpp
  ir/lanes.cpp ir/loops.cpp ir/print_loops.cpp ir/program.cpp ir/scalar_op.cpp ir/signature.cpp
  ir/verify_loops.cpp ir/verify_program.cpp
  operators/activations.cpp operators/arithmetic.cpp operators/attention.cpp
  operators/convolution.cpp operators/creation.cpp operators/derived_views.cpp operators/foreach.cpp
  operators/functions.cpp operators/indexing.cpp operators/integers.cpp operators/interpolation.cpp
  operators/logic.cpp operators/losses.cpp operators/matrices.cpp operators/movement.cpp
  operators/norms.cpp operators/padding.cpp operators/pointwise.cpp operators/pools.cpp
  operators/rearrangement.cpp operators/reductions.cpp operators/registry.cpp operators/scans.cpp
  operators/shaping.cpp operators/softmax.cpp operators/sorting.cpp operators/special.cpp
  operators/statistics.cpp operators/subscripts.cpp operators/views.cpp
  passes/choose_layouts.cpp passes/fold_constants.cpp passes/functionalize.cpp passes/fuse.cpp
  passes/join_steps.cpp passes/kernel_builder.cpp passes/lower.cpp passes/lower_product.cpp
  passes/merge_axes.cpp passes/order_loops.cpp passes/parallelize.cpp passes/remove_dead_code.cpp
  passes/reuse_buffers.cpp passes/share_subexpressions.cpp passes/simplify_addresses.cpp
  passes/simplify_algebra.cpp passes/simplify_views.cpp passes/tile_loops.cpp
  passes/use_library.cpp passes/vectorize.cpp passes/write_in_place.cpp
  runtime/arena.cpp runtime/band.cpp runtime/executable.cpp runtime/library.cpp runtime/memory.cpp)

# conda-forge's LibTorch brings all three.
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_library(CBLAS_LIBRARY NAMES cblas openblas mkl_rt blas REQUIRED)
find_library(SLEEF_LIBRARY NAMES sleef REQUIRED)
find_path(SLEEF_INCLUDE_DIR sleef.h REQUIRED)

foreach(variant strain_compiler strain_compiler_asan)
  strain_library(${variant}
    SOURCES ${sources} $<TARGET_OBJECTS:strain_compiler_llvm>
    PUBLIC strain_graph
    PRIVATE ${llvm_libraries} OpenMP::OpenMP_CXX ${CBLAS_LIBRARY} ${SLEEF_LIBRARY} ${CMAKE_DL_LIBS})
  target_include_directories(${variant} SYSTEM PRIVATE ${SLEEF_INCLUDE_DIR})
endforeach()

target_compile_definitions(strain_compiler_asan PRIVATE STRAIN_ASAN)
target_compile_options(strain_compiler_asan PUBLIC
  -fsanitize=address -fsanitize-address-use-after-return=never -fno-omit-frame-pointer)
target_link_options(strain_compiler_asan PUBLIC -fsanitize=address)
