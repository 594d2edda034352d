#include "generators/generator.h"

#include "generators/extensions/edits.h"
#include "generators/growth.h"
#include "generators/operands.h"
#include "generators/tangles.h"
#include "generators/variations.h"
#include "graph/inputs.h"

namespace strain {
namespace {

/// This many graphs in a row share a palette.
constexpr uint64_t stretch_length = 4;
constexpr int tries_per_operator = 12;
constexpr int tries_per_graph = 40;
constexpr double least_judged_share = 0.8;
/// Operators that are applied again to their own result. Compilers cancel or merge such pairs.
constexpr double repeated_share = 0.08;
/// Of the graphs with gradients.
constexpr double loss_share = 0.4;
constexpr int most_losses = 2;
/// Each costs the reference a hundred times what a small one does.
constexpr int most_large_operators = 4;

/// By a stream of its own, so that the other graphs of a seed do not depend on the share.
bool draws_large(const GeneratorSettings& settings, uint64_t seed, uint64_t index) {
  if (std::ranges::count(settings.without, "large") != 0) return false;
  return std::ranges::count(settings.only, "large") != 0 ||
         Random(splitmix(splitmix(seed, 1), index)).chance(settings.large_share);
}

bool grow(Builder& builder, int operators) {
  const Palette& palette = builder.palette();
  Random& random = builder.random();
  for (int tries = tries_per_operator * operators + 20; tries > 0; --tries) {
    const int missing = operators - operator_count(builder.graph());
    if (missing <= 0) return true;
    // Pieces of models and motifs bring small inputs of their own.
    const bool needs_large_input = palette.has(Feature::Large) && builder.tensors().empty();
    if (palette.has(Extension::Numbers) && missing >= 3 && random.chance(0.5)) {
      add_arithmetic(builder);
    } else if (!needs_large_input && palette.has(Feature::Models) && random.chance(0.2)) {
      add_model_piece(builder, missing);
    } else if (!needs_large_input && palette.has(Feature::Motifs) && random.chance(0.35)) {
      add_motif(builder, missing);
    } else if (palette.has(Feature::Tangles)) {
      add_to_tangle(builder, missing);
    } else {
      const Operator& row = palette.draw_operator(random);
      const std::optional<std::string> result = add_operator(builder, row);
      const bool has_room = operator_count(builder.graph()) < operators;
      if (result && has_room && random.chance(repeated_share))
        add_operator(builder, row, {*result});
    }
  }
  return false;
}

/// Training ends in a sum or a mean, so its backward pass starts from an expanded gradient.
bool add_loss(Builder& builder) {
  const std::optional<Tensor> result = pick_tensor(builder, [](const Tensor& tensor) {
    return tensor.requires_grad && tensor.is_unread && !tensor.is_input && tensor.rank() > 0;
  });
  const std::string fold = builder.random().chance(0.75) ? "sum" : "mean";
  if (!result || !builder.palette().allows(fold)) return false;
  const Builder::Mark mark = builder.mark();
  if (builder.try_add({.op = fold, .arguments = {variable(result->name)}})) return true;
  builder.roll_back(mark);
  return false;
}

bool grow_to_its_end(Builder& builder, int operators) {
  if (builder.palette().has(Feature::Gradients) && builder.random().chance(loss_share)) {
    int losses = std::min(most_losses, operators / 2);
    if (!grow(builder, operators - losses)) return false;
    while (losses > 0 && add_loss(builder)) --losses;
  }
  return grow(builder, operators);
}

/// Other calls give other values, so the varied graph must prove itself from the start.
void try_varying_calls(Generated& generated, const Palette& palette, Random& random,
                       const StatementHook& hook) {
  Graph varied = generated.graph;
  if (!vary_calls(varied, palette, random)) return;
  try {
    Expectations expected = expect(varied, make_inputs(varied), hook);
    if (is_mostly_judged(expected)) generated = {std::move(varied), std::move(expected)};
  } catch (const InputError&) {
    return;  // Such as a view that the new strides do not allow.
  }
}

std::optional<Generated> try_generate(const GeneratorSettings& settings, const Palette& palette,
                                      Random& random, const StatementHook& hook) {
  // The second call makes a compiler generalize, and only the third tests what it then guards on.
  const size_t calls = palette.has(Feature::Calls) ? random.pick({1, 2, 3, 3}) : 1;
  Builder builder(palette, random, calls, hook);
  try {
    const int most =
        palette.has(Feature::Large)
            ? std::clamp(most_large_operators, settings.min_operators, settings.max_operators)
            : settings.max_operators;
    if (!grow_to_its_end(builder, static_cast<int>(random.between(settings.min_operators, most))))
      return std::nullopt;
    const std::vector<std::string> outputs = choose_outputs(builder);
    auto [graph, expected] = std::move(builder).finish(outputs);
    // Statements that were rolled back have drawn from the stream too.
    if (random_seed(graph)) expected = expect(graph, make_inputs(graph), hook);
    if (!is_mostly_judged(expected)) return std::nullopt;
    return Generated{std::move(graph), std::move(expected)};
  } catch (const InputError&) {
    return std::nullopt;  // Autograd refused the finished graph.
  }
}

}  // namespace

std::vector<std::string> choose_outputs(Builder& builder) {
  std::vector<std::string> outputs;
  const std::vector<Tensor>& tensors = builder.tensors();
  // A tangle has many aliases of its inputs, and returning one is a trouble of its own.
  const double alias_share = builder.palette().has(Feature::Tangles) ? 0.1 : 0.7;
  for (const Tensor& tensor : tensors) {
    const bool is_seen_in_input = std::ranges::any_of(tensors, [&](const Tensor& other) {
      return other.is_input && other.storage == tensor.storage;
    });
    double share = tensor.is_input ? 0.02 : 0.07;
    if (tensor.is_unread && !tensor.is_input) share = is_seen_in_input ? alias_share : 1;
    if (builder.random().chance(share) || tensor.is_drawn) outputs.push_back(tensor.name);
  }
  if (outputs.empty()) outputs.push_back(tensors.back().name);
  return outputs;
}

bool is_mostly_judged(const Expectations& expected) {
  double elements = 0;
  double undecided = 0;
  for (const CallExpectation& call : expected) {
    if (!call.unpredictable.empty() || call.effort.is_steered_by_draws) return false;
    const auto count = [&](const Envelope& envelope, DType dtype) {
      elements += static_cast<double>(envelope.center.size());
      undecided +=
          static_cast<double>(std::ranges::count(envelope.tolerances(dtype), Envelope::undecided));
    };
    const auto count_tensors = [&](const std::vector<Envelope>& envelopes,
                                   const std::vector<Value>& values) {
      for (size_t i = 0; i < envelopes.size(); ++i) {
        if (const auto* view = std::get_if<TensorView>(&values[i]))
          count(envelopes[i], view->dtype);
      }
    };
    count_tensors(call.outputs, call.eager.outputs);
    count_tensors(call.gradients, call.eager.gradients);
    for (size_t i = 0; i < call.storages.size(); ++i)
      count(call.storages[i], call.storage_dtypes[i]);
  }
  return undecided <= (1 - least_judged_share) * elements;
}

Generated generate(const GeneratorSettings& settings, uint64_t seed, uint64_t index,
                   const StatementHook& hook) {
  const uint64_t stream = splitmix(seed, 0);
  Random random(splitmix(stream, index));
  for (uint64_t attempt = 0; attempt < tries_per_graph; ++attempt) {
    // A palette that keeps failing is given up for another.
    const Palette palette(settings, Random(splitmix(~stream + attempt / 3, index / stretch_length)),
                          draws_large(settings, seed, index));
    std::optional<Generated> generated = try_generate(settings, palette, random, hook);
    if (!generated) continue;
    try_varying_calls(*generated, palette, random, hook);
    try {
      extend(*generated, palette, random, hook);
    } catch (const InputError&) {
      continue;  // Eager accepts it only some of the time.
    }
    vary_compilation(generated->graph, settings, palette, random);
    return std::move(*generated);
  }
  throw InputError("no valid graph can be made of the operators and dtypes that were chosen");
}

}  // namespace strain
