#include "generators/mutation/mutate.h"

#include <algorithm>
#include <span>

#include "generators/growth.h"
#include "generators/mutation/input_edits.h"
#include "generators/mutation/nudge.h"
#include "generators/mutation/regrowth.h"
#include "generators/variations.h"
#include "graph/builtins.h"
#include "graph/edits.h"
#include "graph/verifier.h"
#include "graph/walk.h"

namespace strain {
namespace {

constexpr int64_t max_input_elements = 20000;
constexpr int tries_per_mutant = 10;

/// What a builder can hold: inputs in place of parameters, a few calls, and no graph breaks.
Graph plain_form(Graph graph) {
  const auto has_blocks = [](const Statement& statement) { return !statement.blocks.empty(); };
  if (std::ranges::any_of(graph.statements, has_blocks))
    throw InputError("a builder holds no blocks");
  pin_seeds(graph);
  parameters_to_inputs(graph);
  graph.calls.resize(std::min(graph.calls.size(), max_grown_calls));
  std::erase_if(graph.statements, [](const Statement& statement) {
    return builtin_of(statement) == Builtin::GraphBreak;
  });
  return graph;
}

/// The builder drops empty and infinite tensors unless its palette has them, and a mutation is to
/// keep what the graph has. Likewise for the feature that the mutation itself is about.
GeneratorSettings keeping_features(GeneratorSettings settings, Graph graph, const char* wanted) {
  const auto keep = [&](std::string_view feature) { settings.only.emplace_back(feature); };
  for_each_tensor(graph, [&](const TensorSpec& tensor) {
    if (element_count(tensor.shape) == 0) keep("empty");
    if (tensor.edges || (is_inexact(tensor.dtype) && !tensor.values.empty())) keep("edges");
    if (tensor.grad) keep("gradients");
  });
  settings.extensions.clear();
  for (const Extension extension : extensions_of(graph)) keep(name_of(extension));
  keep(wanted);
  return settings;
}

bool has_small_inputs(Graph& graph) {
  bool is_small = true;
  for_each_tensor(graph, [&](const TensorSpec& tensor) {
    is_small &= std::max(element_count(tensor.shape), tensor.view().extent()) <= max_input_elements;
  });
  return is_small;
}

class Mutator {
 public:
  Mutator(const Graph& graph, const GeneratorSettings& settings, const char* feature, uint64_t seed,
          const StatementHook& hook)
      : original_(graph),
        settings_(keeping_features(settings, graph, feature)),
        random_(seed),
        palette_(settings_, Random(random_.next())),
        hook_(hook) {}

  std::optional<Generated> apply(Mutation mutation) {
    if (mutation == Mutation::Reoption) return validated(with_other_options(original_));
    Graph graph = plain_form(original_);
    if (mutation == Mutation::Resize) resize_inputs(graph, palette_, random_);
    if (mutation == Mutation::Retype) retype_inputs(graph, palette_, random_);
    if (mutation == Mutation::Relayout) relayout_input(graph, palette_, random_);
    if (mutation == Mutation::Recall) change_calls(graph, palette_, random_);
    if (graph.statements.empty() || !has_small_inputs(graph)) return std::nullopt;
    verify(graph);

    const Statement* chosen = &graph.statements[position_in(graph)];
    return regrown(graph.calls.size(), [&](Regrowth& regrowth) {
      regrowth.take_from(graph);
      for (const Statement& statement : graph.statements) {
        if (&statement != chosen || !replaces(regrowth, statement, mutation))
          regrowth.adopt(statement);
      }
      if (mutation == Mutation::Reread)
        regrowth.insert_before(*chosen, palette_.draw_operator(random_));
    });
  }

  std::optional<Generated> splice_with(const Graph& other) {
    const Graph head = plain_form(original_);
    const Graph tail = plain_form(other);
    if (head.statements.empty() || tail.statements.empty()) return std::nullopt;
    const auto kept = std::span(head.statements).first(position_in(head) + 1);
    auto added = std::span(tail.statements).subspan(position_in(tail));
    const auto room = std::max<int64_t>(settings_.max_operators - std::ssize(kept), 1);
    added = added.first(std::min(std::ssize(added), room));
    return regrown(head.calls.size(), [&](Regrowth& regrowth) {
      regrowth.take_from(head);
      for (const Statement& statement : kept) regrowth.adopt(statement);
      regrowth.take_from(tail);
      rewire_an_operand(regrowth, added.front());
      for (const Statement& statement : added) regrowth.adopt(statement);
    });
  }

 private:
  size_t position_in(const Graph& graph) {
    return random_.between(0, std::ssize(graph.statements) - 1);
  }

  void rewire_an_operand(Regrowth& regrowth, const Statement& statement) {
    std::vector<std::string> operands;
    for_each_use(statement, [&](const Name& used, Location) { operands.push_back(used.text); });
    if (!operands.empty()) regrowth.rewire(random_.pick(operands));
  }

  /// Does to the chosen statement what the mutation asks. False when it is still to be adopted.
  bool replaces(Regrowth& regrowth, const Statement& statement, Mutation mutation) {
    const Operator* row = find_operator(statement);
    switch (mutation) {
      case Mutation::Insert:
        regrowth.insert_before(statement, palette_.draw_operator(random_));
        return false;
      case Mutation::Rewire: rewire_an_operand(regrowth, statement); return false;
      case Mutation::Nudge: {
        Statement nudged = statement;
        nudge_a_literal(nudged, palette_, random_);
        regrowth.adopt(nudged);
        return true;
      }
      case Mutation::Remove: regrowth.bypass(statement); return true;
      case Mutation::Redraw:
        if (row != nullptr)
          regrowth.substitute(statement, palette_.draw_operator(row->name, random_));
        return row != nullptr;
      case Mutation::Replace:
        regrowth.substitute(statement, row != nullptr && random_.chance(0.5)
                                           ? palette_.draw_operator(name_of(row->family), random_)
                                           : &palette_.draw_operator(random_));
        return true;
      default: return false;
    }
  }

  Graph with_other_options(Graph graph) {
    if (!graph.options.empty() && random_.chance(0.4)) {
      graph.options.erase(graph.options.begin() +
                          random_.between(0, std::ssize(graph.options) - 1));
      return graph;
    }
    for (int tries = 0; tries < 8 && graph == original_; ++tries)
      vary_compilation(graph, settings_, palette_, random_);
    return graph;
  }

  template <typename Grow>
  std::optional<Generated> regrown(size_t calls, const Grow& grow) {
    Builder builder(palette_, random_, calls, hook_);
    Regrowth regrowth(builder);
    grow(regrowth);
    if (builder.tensors().empty()) return std::nullopt;
    Graph graph = builder.graph();
    for (const std::string& name : choose_outputs(builder)) graph.outputs.push_back(variable(name));
    graph.options = original_.options;
    restore_parameters(graph, regrowth);
    if (random_.chance(0.2)) vary_calls(graph, palette_, random_);
    return validated(std::move(graph));
  }

  /// Freezing and its like work on parameters alone.
  void restore_parameters(Graph& graph, const Regrowth& regrowth) const {
    for (const Parameter& parameter : original_.parameters) {
      const std::string name = regrowth.input_for(parameter.name);
      const size_t position = std::ranges::find(graph.inputs, name) - graph.inputs.begin();
      if (position == graph.inputs.size()) continue;
      const auto* tensor = std::get_if<TensorSpec>(&graph.calls[0].arguments[position]);
      if (tensor == nullptr) continue;
      graph.parameters.push_back({name, parameter.kind, *tensor});
      remove_input(graph, position);
    }
  }

  /// The builder gives each input a storage of its own, so only a whole run has the last word.
  std::optional<Generated> validated(Graph graph) {
    const int operators = operator_count(graph);
    if (graph == original_ || operators == 0 ||
        operators > std::max(settings_.max_operators, operator_count(original_)))
      return std::nullopt;
    verify(graph);
    Expectations expected = expect(graph, make_inputs(graph), hook_);
    if (!is_mostly_judged(expected)) return std::nullopt;
    return Generated{std::move(graph), std::move(expected)};
  }

  const Graph& original_;
  GeneratorSettings settings_;
  Random random_;
  Palette palette_;
  const StatementHook& hook_;
};

const char* feature_of(Mutation mutation) {
  if (mutation == Mutation::Relayout) return "layouts";
  return mutation == Mutation::Recall ? "calls" : "options";
}

}  // namespace

std::optional<Generated> mutate(const Graph& graph, Mutation mutation,
                                const GeneratorSettings& settings, uint64_t seed,
                                const StatementHook& hook) {
  try {
    return Mutator(graph, settings, feature_of(mutation), seed, hook).apply(mutation);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::optional<Generated> draw_mutant(const Graph& graph, const GeneratorSettings& settings,
                                     uint64_t seed, const StatementHook& hook) {
  Random random(seed);
  std::optional<Generated> mutant;
  int left = random.pick({1, 1, 2, 3});
  for (int tries = 0; left > 0 && tries < tries_per_mutant; ++tries) {
    const auto mutation = static_cast<Mutation>(random.between(0, mutation_count - 1));
    if (auto next =
            mutate(mutant ? mutant->graph : graph, mutation, settings, random.next(), hook)) {
      mutant = std::move(next);
      --left;
    }
  }
  return mutant;
}

std::optional<Generated> splice(const Graph& first, const Graph& second,
                                const GeneratorSettings& settings, uint64_t seed,
                                const StatementHook& hook) {
  try {
    return Mutator(first, settings, "options", seed, hook).splice_with(second);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace strain
