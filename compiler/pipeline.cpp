// The whole compiler, in order.
#include "compiler/pipeline.h"

#include <algorithm>

#include "compiler/cpu/jit.h"
#include "compiler/cuda/codegen/codegen.h"
#include "compiler/cuda/executable.h"
#include "compiler/cuda/passes/passes.h"
#include "compiler/errors.h"
#include "compiler/frontend/decompose.h"
#include "compiler/function.h"
#include "compiler/interp/interpreter.h"
#include "compiler/passes/passes.h"

namespace strain::compiler {
namespace {

bool library_convolves(const Options& options) { return options.backend != Backend::Cuda; }

std::vector<Pass> tensor_passes(const Options& options) {
  const int64_t least_work = options.thresholds.library_work;
  const bool convolves = library_convolves(options);
  return {
      {"functionalize", functionalize, true},
      {"simplify-views", simplify_views},
      {"fold-constants", fold_constants},
      {"simplify-algebra", simplify_algebra},
      {"share-subexpressions", share_subexpressions},
      {"remove-dead-code", remove_dead_code},
      {"fuse", fuse},
      {"use-library", [=](Program& program) { use_library(program, least_work, convolves); }},
      {"choose-layouts", choose_layouts},
  };
}

std::vector<Pass> host_loop_passes(const Thresholds& sizes) {
  const int vector_bytes = host_cpu().vector_bytes;
  return {
      {"simplify-addresses", simplify_addresses},
      {"order-loops", order_loops},
      {"merge-axes", merge_axes},
      {"tile-loops", [=](LoopProgram& program) { tile_loops(program, sizes.tile_side); }},
      {"vectorize",
       [=](LoopProgram& program) { vectorize(program, vector_bytes, sizes.vector_points); }},
      {"write-in-place", write_in_place},
      {"parallelize", [=](LoopProgram& program) { parallelize(program, sizes.matrix_rows); }},
      {"join-steps", join_steps},
      {"reuse-buffers", reuse_buffers},
  };
}

std::vector<Pass> cuda_loop_passes(const Thresholds& sizes) {
  return {
      {"simplify-addresses", simplify_addresses},
      {"order-loops", order_loops},
      {"merge-axes", merge_axes},
      {"tile-loops", [=](LoopProgram& program) { tile_loops(program, sizes.tile_side); }},
      {"split-reductions", [=](LoopProgram& program) { cuda::split_reductions(program, sizes); }},
      {"share-loops", [=](LoopProgram& program) { cuda::share_loops(program, sizes); }},
      {"pack-accesses",
       [=](LoopProgram& program) { cuda::pack_accesses(program, sizes.vector_points); }},
      {"narrow-indices", cuda::narrow_indices},
      {"write-in-place", write_in_place},
      {"reuse-buffers", reuse_buffers},
  };
}

std::vector<Pass> loop_passes(const Options& options) {
  return options.backend == Backend::Cuda ? cuda_loop_passes(options.thresholds)
                                          : host_loop_passes(options.thresholds);
}

template <typename Subject>
void run_extra_passes(std::string_view stage, Subject& subject, const Options& options) {
  for (const ExtraPass& extra : options.extra_passes) {
    const auto* run = std::get_if<std::function<void(Subject&)>>(&extra.pass.run);
    if (run != nullptr && extra.after == stage) (*run)(subject);
  }
}

template <typename Ir>
void finish_stage(std::string_view name, Ir& program, const Options& options) {
  run_extra_passes(name, program, options);
  if (options.observer) options.observer(name, [&] { return to_string(program); });
  try {
    verify(program);
  } catch (const Error& error) {
    throw Error("after " + std::string(name) + ": " + error.what());
  }
}

template <typename Ir>
void run_passes(const std::vector<Pass>& passes, Ir& program, const Options& options) {
  for (const Pass& pass : passes) {
    if (!pass.is_required && std::ranges::count(options.disabled_passes, pass.name) > 0) continue;
    std::get<std::function<void(Ir&)>>(pass.run)(program);
    finish_stage(pass.name, program, options);
  }
}

}  // namespace

std::unique_ptr<Executable> compile(const Graph& graph, Signature signature,
                                    std::span<const Value> arguments, const Options& options) {
  for (const ExtraPass& extra : options.extra_passes) {
    require(std::ranges::count(stage_names(options), extra.after) > 0,
            "an extra pass follows a stage that does not exist");
  }
  Program program = decompose(graph, std::move(signature), arguments, [&](OperatorCall& call) {
    run_extra_passes("decompose", call, options);
  });
  finish_stage("decompose", program, options);
  run_passes(tensor_passes(options), program, options);

  LoopProgram loops = lower(program, library_convolves(options));
  finish_stage("lower", loops, options);
  run_passes(loop_passes(options), loops, options);

  if (options.backend == Backend::Cuda) {
    cuda::Module module = cuda::generate(loops, options.thresholds);
    finish_stage("cuda", module, options);
    return cuda::make_executable(std::move(loops), std::move(module), options);
  }
  std::unique_ptr<Kernels> kernels =
      options.backend == Backend::Cpu ? compile_for_cpu(loops, options) : make_interpreter();
  return make_host_executable(std::move(loops), std::move(kernels), options);
}

std::vector<std::string> optional_passes(const Options& options) {
  std::vector<std::string> names = {std::string(reuse_versions)};
  for (const auto& passes : {tensor_passes(options), loop_passes(options)}) {
    for (const Pass& pass : passes) {
      if (!pass.is_required) names.emplace_back(pass.name);
    }
  }
  return names;
}

std::vector<std::string> stage_names(const Options& options) {
  std::vector<std::string> names = {"decompose"};
  for (const Pass& pass : tensor_passes(options)) names.emplace_back(pass.name);
  names.emplace_back("lower");
  for (const Pass& pass : loop_passes(options)) names.emplace_back(pass.name);
  if (options.backend == Backend::Cpu) names.insert(names.end(), {"llvm", "llvm-final", "asm"});
  if (options.backend == Backend::Cuda) names.insert(names.end(), {"cuda", "ptx"});
  return names;
}

}  // namespace strain::compiler
