// The whole compiler, in order.
#include "compiler/pipeline.h"

#include <algorithm>

#include "compiler/cpu/jit.h"
#include "compiler/errors.h"
#include "compiler/frontend/decompose.h"
#include "compiler/function.h"
#include "compiler/interp/interpreter.h"
#include "compiler/passes/passes.h"

namespace strain::compiler {
namespace {

using TensorPass = std::function<void(Program&)>;
using LoopPass = std::function<void(LoopProgram&)>;

/// Decomposition comes before these passes, lowering between the two kinds, and a back end last.
std::vector<Pass> passes_for(const Options& options) {
  const int vector_bytes = host_cpu().vector_bytes;
  const Thresholds sizes = options.thresholds;
  std::vector<Pass> passes = {
      {"functionalize", functionalize, true},
      {"simplify-views", simplify_views},
      {"fold-constants", fold_constants},
      {"simplify-algebra", simplify_algebra},
      {"share-subexpressions", share_subexpressions},
      {"remove-dead-code", remove_dead_code},
      {"fuse", fuse},
      {"use-library", [=](Program& program) { use_library(program, sizes.library_work); }},
      {"choose-layouts", choose_layouts},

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
  for (const ExtraPass& extra : options.extra_passes) {
    // Each kind of pass runs in its own phase, so the front serves for both of these stages.
    auto place = passes.begin();
    if (extra.after != "decompose" && extra.after != "lower") {
      place = std::ranges::find(passes, extra.after, &Pass::name);
      require(place++ != passes.end(), "an extra pass follows a stage that does not exist");
    }
    passes.insert(place, extra.pass);
  }
  return passes;
}

template <typename Ir>
void finish_stage(std::string_view name, const Ir& program, const Options& options) {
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
    const auto* run = std::get_if<std::function<void(Ir&)>>(&pass.run);
    if (run == nullptr) continue;
    if (!pass.is_required && std::ranges::count(options.disabled_passes, pass.name) > 0) continue;
    (*run)(program);
    finish_stage(pass.name, program, options);
  }
}

template <typename Kind>
void append_names(const std::vector<Pass>& passes, bool with_required,
                  std::vector<std::string>& names) {
  for (const Pass& pass : passes) {
    if (std::holds_alternative<Kind>(pass.run) && (with_required || !pass.is_required)) {
      names.emplace_back(pass.name);
    }
  }
}

}  // namespace

Executable compile(const Graph& graph, Signature signature, std::span<const Value> arguments,
                   const Options& options) {
  const std::vector<Pass> passes = passes_for(options);

  Program program = decompose(graph, std::move(signature), arguments);
  finish_stage("decompose", program, options);
  run_passes(passes, program, options);

  LoopProgram loops = lower(program);
  finish_stage("lower", loops, options);
  run_passes(passes, loops, options);

  std::unique_ptr<Kernels> kernels =
      options.backend == Backend::Cpu ? compile_for_cpu(loops, options) : make_interpreter();
  return {std::move(loops), std::move(kernels), options};
}

std::vector<std::string> optional_passes(const Options& options) {
  const std::vector<Pass> passes = passes_for(options);
  std::vector<std::string> names;
  append_names<TensorPass>(passes, false, names);
  append_names<LoopPass>(passes, false, names);
  return names;
}

std::vector<std::string> stage_names(const Options& options) {
  const std::vector<Pass> passes = passes_for(options);
  std::vector<std::string> names = {"decompose"};
  append_names<TensorPass>(passes, true, names);
  names.emplace_back("lower");
  append_names<LoopPass>(passes, true, names);
  if (options.backend == Backend::Cpu) names.insert(names.end(), {"llvm", "llvm-final", "asm"});
  return names;
}

}  // namespace strain::compiler
