find_package(LLVM 21.1 REQUIRED CONFIG)
if(LLVM_LINK_LLVM_DYLIB)
  set(llvm_libraries LLVM)
else()
  llvm_map_components_to_libnames(llvm_libraries orcjit passes instrumentation native debuginfodwarf)
endif()

# conda-forge's LibTorch brings these four.
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_library(CBLAS_LIBRARY NAMES cblas openblas mkl_rt blas REQUIRED)
find_library(ONEDNN_LIBRARY NAMES dnnl REQUIRED)
find_path(ONEDNN_INCLUDE_DIR oneapi/dnnl/dnnl.hpp REQUIRED)
find_library(SLEEF_LIBRARY NAMES sleef REQUIRED)
find_path(SLEEF_INCLUDE_DIR sleef.h REQUIRED)
find_package(Boost 1.88 REQUIRED CONFIG COMPONENTS context)
find_package(CudaHeaders REQUIRED)

set(sources
  function.cpp pipeline.cpp
  cpu/vector_math.cpp
  cuda/executable.cpp cuda/module.cpp cuda/nvrtc.cpp
  cuda/codegen/codegen.cpp cuda/codegen/entry_writer.cpp cuda/codegen/kernel_entry.cpp
  cuda/codegen/library_entries.cpp cuda/codegen/scalars.cpp
  cuda/driver/api.cpp cuda/driver/gpu.cpp
  cuda/passes/narrow_indices.cpp cuda/passes/pack_accesses.cpp cuda/passes/share_loops.cpp
  cuda/passes/split_reductions.cpp cuda/sim/simulator.cpp
  frontend/assumptions.cpp frontend/builtins.cpp frontend/numbers.cpp frontend/decompose.cpp frontend/expr.cpp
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
  passes/join_steps.cpp passes/kernel_builder.cpp passes/lower.cpp
  passes/lower_convolution.cpp passes/lower_product.cpp
  passes/merge_axes.cpp passes/order_loops.cpp passes/parallelize.cpp passes/remove_dead_code.cpp
  passes/reuse_buffers.cpp passes/share_subexpressions.cpp passes/simplify_addresses.cpp
  passes/simplify_algebra.cpp passes/simplify_views.cpp passes/tile_loops.cpp
  passes/use_library.cpp passes/vectorize.cpp passes/write_in_place.cpp
  runtime/arena.cpp runtime/band.cpp runtime/host_executable.cpp runtime/library.cpp
  runtime/memory.cpp)

# These are never sanitized. LLVM's inline allocators poison memory when they are, and the library's
# own copies of them do not unpoison it; the simulator leaves fibers' stacks without unwinding; and
# oneDNN's header is slow to compile.
set(unsanitized_sources
  cpu/accesses.cpp cpu/codegen.cpp cpu/function_builder.cpp cpu/jit.cpp cpu/scalar_emitter.cpp
  cpu/transposed_tile.cpp runtime/convolution.cpp
  cuda/sim/block_runner.cpp cuda/sim/host_compiler.cpp cuda/sim/line_table.cpp
  cuda/sim/shared_memory.cpp cuda/sim/simt.cpp)

# compiler_objects(NAME SOURCES ... OPTIONS ...)
function(compiler_objects name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;OPTIONS")
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${arg_SOURCES})
  target_compile_options(${name} PRIVATE ${arg_OPTIONS})
  target_include_directories(${name} SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS} ${SLEEF_INCLUDE_DIR}
                                                    ${ONEDNN_INCLUDE_DIR})
  target_link_libraries(${name} PRIVATE strain_graph OpenMP::OpenMP_CXX Boost::context Cuda::headers)
  strain_embed(${name} cuda/library/atomics.cuh cuda/library/base.cuh cuda/library/groups.cuh
    cuda/library/matmul.cuh cuda/library/packs.cuh cuda/library/sort.cuh cuda/sim/builtins.cuh)
  strain_expose_headers(${name})
  strain_precompile(${name})
  strain_warnings(${name})
endfunction()
set_source_files_properties(cuda/nvrtc.cpp PROPERTIES
  COMPILE_DEFINITIONS "STRAIN_NVRTC_LIBRARY=\"${NVRTC_LIBRARY}\"")
set_source_files_properties(cuda/sim/host_compiler.cpp PROPERTIES
  COMPILE_DEFINITIONS "STRAIN_CLANG=\"${CMAKE_CXX_COMPILER}\"")

# compiler_variant(NAME OBJECT_LIBRARY...). One build of the faults serves all, so that they never
# guide the fuzzer.
function(compiler_variant name)
  list(TRANSFORM ARGN REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
  strain_library(${name}
    SOURCES ${objects} $<TARGET_OBJECTS:compiler_faults>
    PUBLIC strain_graph
    PRIVATE ${llvm_libraries} OpenMP::OpenMP_CXX ${CBLAS_LIBRARY} ${ONEDNN_LIBRARY}
            ${SLEEF_LIBRARY} Boost::context ${CMAKE_DL_LIBS})
endfunction()

compiler_objects(compiler_faults
  SOURCES faults/cuda.cpp faults/faults.cpp faults/frontend.cpp faults/fusion.cpp faults/guards.cpp
          faults/planner.cpp faults/scale.cpp faults/vectorizer.cpp faults/views.cpp)
compiler_objects(compiler_unsanitized SOURCES ${unsanitized_sources})

compiler_objects(compiler_plain SOURCES ${sources})
compiler_variant(strain_compiler compiler_plain compiler_unsanitized)

set(asan -fsanitize=address -fsanitize-address-use-after-return=never -fno-omit-frame-pointer)
compiler_objects(compiler_asan SOURCES ${sources} OPTIONS ${asan} -DSTRAIN_ASAN)
compiler_variant(strain_compiler_asan compiler_asan compiler_unsanitized)
target_compile_options(strain_compiler_asan INTERFACE ${asan})
target_link_options(strain_compiler_asan INTERFACE -fsanitize=address)

# For libFuzzer. Its input is text, in which it can do nothing with the operands of comparisons, so
# only edges are counted. The simulator's own edges would only slow its threads down.
set(edges -fsanitize-coverage=inline-8bit-counters,pc-table
          "-fsanitize-coverage-allowlist=${CMAKE_CURRENT_SOURCE_DIR}/guiding_functions.txt")
compiler_objects(compiler_guiding SOURCES ${sources}
  OPTIONS -O1 ${asan} -DSTRAIN_ASAN -fsanitize=undefined -fno-sanitize=vptr
          -fno-sanitize-recover=undefined ${edges})
set(llvm_sources ${unsanitized_sources})
set(simulator_sources ${unsanitized_sources})
list(FILTER llvm_sources INCLUDE REGEX "^cpu/")
list(FILTER simulator_sources EXCLUDE REGEX "^cpu/")
compiler_objects(compiler_guiding_llvm SOURCES ${llvm_sources} OPTIONS -O1 ${edges})
compiler_objects(compiler_guiding_simulator SOURCES ${simulator_sources})
compiler_variant(strain_compiler_guiding
  compiler_guiding compiler_guiding_llvm compiler_guiding_simulator)
target_compile_options(strain_compiler_guiding INTERFACE ${asan})
target_link_options(strain_compiler_guiding INTERFACE -fsanitize=address,undefined)

# For `coverage`. Its counters are mapped to their file, so a worker that is killed loses none.
compiler_objects(compiler_counting SOURCES ${sources} ${unsanitized_sources}
  OPTIONS -O0 -g0 -fprofile-instr-generate -fprofile-continuous -fcoverage-mapping)
compiler_variant(strain_compiler_counting compiler_counting)
target_link_options(strain_compiler_counting INTERFACE -fprofile-instr-generate)
