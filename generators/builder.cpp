#include "generators/builder.h"

#include <algorithm>

#include "graph/inputs.h"
#include "graph/traits.h"
#include "graph/walk.h"

namespace strain {
namespace {

constexpr int64_t max_elements = 20000;
/// Higher, since a large result may come with a small one that is worth keeping.
constexpr int64_t max_tried_elements = 50 * max_elements;
constexpr size_t max_generated_rank = 5;
constexpr size_t max_results = 4;
constexpr double least_judged_share = 0.9;
/// Beyond this, values overflow or lose their integers within a few more operators.
constexpr double tame_magnitude = 1e5;
/// A large graph's sums get further, and are still exact.
constexpr double tame_large_magnitude = 8e6;
/// Multiplications in a product of large tensors.
constexpr int64_t max_large_work = 1 << 26;

/// At most: each element of the largest operand meets each of the next one's.
bool is_too_much_work(const Builder& builder, const Statement& statement) {
  const Operator* row = find_operator(statement.op);
  if (row == nullptr) return false;
  std::vector<int64_t> sizes = {1, 1};
  int64_t longest = 1;
  for_each_use(statement, [&](const Name& used, Location) {
    const Tensor* tensor = builder.find(used.text);
    if (tensor == nullptr) return;
    sizes.push_back(most_elements(tensor->shape));
    for (const Extent& extent : tensor->shape) longest = std::max(longest, extent.most());
  });
  std::ranges::sort(sizes, std::greater<>());
  switch (row->family) {
    case Family::Pointwise:
    case Family::Cast:
    case Family::View:
    case Family::Move:
    case Family::Factory:
    case Family::Reduction:
    case Family::Scan:
    case Family::Softmax:
    case Family::Norm: return false;
    case Family::Matmul: return sizes[0] * (sizes[1] / longest + 1) > max_large_work;
    // `isin` compares each element with each, and one comparison costs more than a multiplication.
    case Family::Sort:
      return sizes[0] > 8 * max_elements || sizes[0] * sizes[1] > max_large_work / 16;
    default: return sizes[0] > 8 * max_elements;
  }
}

bool draws_numbers(const Statement& statement) {
  if (!Traits(statement.op).has(Trait::Dropout))
    return find_operator(statement) != nullptr &&
           find_operator(statement)->family == Family::Random;
  const Argument* trains = statement.find(2, "train");
  return trains != nullptr && *trains == Argument{true};
}

}  // namespace

Builder::Builder(const Palette& palette, Random& random, size_t calls, StatementHook hook)
    : palette_(palette), random_(random), hook_(std::move(hook)) {
  graph_.calls.resize(calls);
  if (palette.has(Extension::Random))
    set_keyword(graph_.options, "seed", {random.between(0, 9999)});
  replay_all();
}

int64_t Builder::element_limit() const {
  return palette_.has(Feature::Large) ? std::max(max_elements, palette_.element_budget() * 3 / 2)
                                      : max_elements;
}

void Builder::bind_input(size_t position) {
  for (size_t call = 0; call < calls(); ++call) {
    Graph alone{.inputs = {graph_.inputs[position]},
                .calls = {{{graph_.calls[call].arguments[position]}}}};
    for_each_tensor(alone, [&](TensorSpec& spec) {
      spec.seed =
          spec.seed.value_or(default_seed(static_cast<int>(call), static_cast<int>(position)));
    });
    evaluations_[call].bind_arguments(alone.inputs, alone.calls[0].arguments,
                                      make_inputs(alone).calls[0]);
  }
}

void Builder::replay_all() {
  evaluations_.clear();
  for (size_t call = 0; call < graph_.calls.size(); ++call)
    evaluations_.emplace_back(first_disturbed_runs, call)
        .limit_new_elements(std::max(max_tried_elements, element_limit()));
  for (size_t call = 0; call < calls(); ++call) evaluations_[call].begin_call(graph_, call);
  for (size_t position = 0; position < graph_.inputs.size(); ++position) bind_input(position);
  for (Evaluation& evaluation : evaluations_) {
    for (Statement& statement : graph_.statements) evaluation.execute(statement);
  }
  for (Tensor& tensor : tensors_)
    tensor.storage = evaluations_[0].facts(tensor.name)->storage_identity;
}

std::string Builder::add_input(const std::function<CallArgument(size_t call)>& argument_in_call) {
  for (size_t call = 0; call < calls(); ++call)
    graph_.calls[call].arguments.push_back(argument_in_call(call));
  const bool is_tensor = std::holds_alternative<TensorSpec>(graph_.calls[0].arguments.back());
  graph_.inputs.push_back((is_tensor ? "x" : "n") + std::to_string(graph_.inputs.size()));
  bind_input(graph_.inputs.size() - 1);
  if (std::optional<Tensor> tensor = describe(graph_.inputs.back())) {
    tensor->is_input = true;
    tensor->ignores_domains = palette_.has(Feature::Landmarks) && is_inexact(tensor->dtype);
    tensor->is_writable &= !tensor->requires_grad;
    tensors_.push_back(std::move(*tensor));
  }
  return graph_.inputs.back();
}

const Tensor* Builder::find(const std::string& name) const {
  const auto found = std::ranges::find(tensors_, name, &Tensor::name);
  return found == tensors_.end() ? nullptr : &*found;
}

std::vector<Number> Builder::numbers_of(const std::string& name) const {
  std::vector<Number> numbers;
  for (const Evaluation& evaluation : evaluations_) {
    if (const std::optional<Number> number = evaluation.number(name)) numbers.push_back(*number);
  }
  return numbers;
}

std::optional<Argument> Builder::length_of(const Extent& extent) {
  if (extent.is_fixed()) return Argument{extent.least()};
  for (const Tensor& tensor : tensors_) {
    const auto found = std::ranges::find(tensor.shape, extent);
    if (found == tensor.shape.end()) continue;
    const auto names = try_add(
        {.op = "size", .arguments = {variable(tensor.name), {found - tensor.shape.begin()}}});
    return names ? std::optional(variable(names->front())) : std::nullopt;
  }
  return std::nullopt;
}

std::optional<Tensor> Builder::describe(const std::string& name) const {
  Tensor tensor{name};
  tensor.is_writable = tensor.is_contiguous = true;
  const double least_finite_share = palette_.has(Feature::Edges) ? 0 : 0.9;
  for (size_t call = 0; call < calls(); ++call) {
    const std::optional<TensorFacts> facts = evaluations_[call].facts(name);
    if (!facts) return std::nullopt;
    const TensorView& view = facts->view;
    const int64_t elements = element_count(view.shape);
    if (facts->judged_share < least_judged_share || facts->finite_share < least_finite_share ||
        elements > element_limit() || view.shape.size() > max_generated_rank ||
        (elements == 0 && !palette_.keeps_empty_results())) {
      return std::nullopt;
    }
    if (call == 0) {
      tensor.dtype = view.dtype;
      tensor.shape.assign(view.shape.begin(), view.shape.end());
      tensor.lowest = facts->lowest;
      tensor.highest = facts->highest;
      tensor.smallest_magnitude = facts->smallest_magnitude;
      tensor.requires_grad = facts->requires_grad;
      tensor.storage = facts->storage_identity;
    }
    if (view.dtype != tensor.dtype || view.shape.size() != tensor.shape.size()) return std::nullopt;
    for (size_t d = 0; d < view.shape.size(); ++d) tensor.shape[d].lengths[call] = view.shape[d];
    tensor.lowest = std::min(tensor.lowest, facts->lowest);
    tensor.highest = std::max(tensor.highest, facts->highest);
    tensor.smallest_magnitude = std::min(tensor.smallest_magnitude, facts->smallest_magnitude);
    tensor.is_finite &= facts->finite_share == 1;
    for (int dim = 0; dim < std::ssize(view.shape); ++dim) {
      if (view.shape[dim] > 1 && view.strides[dim] == 1) tensor.dense_dim = dim;
    }
    const bool is_dense = view.strides == contiguous_strides(view.shape);
    tensor.is_contiguous &= is_dense && view.offset == 0;
    tensor.is_writable &= is_dense || !overlaps_itself(view);
  }
  return tensor;
}

/// A constant or huge result hides what the operators before it did.
bool Builder::is_dull(const Statement& statement, const Tensor& result) {
  const Operator* row = find_operator(statement.op);
  if (row == nullptr || row->rounding == Rounding::Copy) return false;
  const bool is_constant = result.lowest == result.highest && most_elements(result.shape) > 1;
  const bool is_huge = std::max(-result.lowest, result.highest) >
                       (palette_.has(Feature::Large) ? tame_large_magnitude : tame_magnitude);
  return (is_constant && random_.chance(0.8)) || (is_huge && !palette_.has(Feature::Edges));
}

std::optional<std::vector<std::string>> Builder::try_add(Statement statement) {
  if (palette_.has(Feature::Large) && is_too_much_work(*this, statement)) return std::nullopt;
  if (statement_writes(statement)) ++writes_;
  try {
    if (hook_) hook_(statement);
    const std::string prefix = statement.op == "size" || !statement.space.empty() ? "s" : "t";
    evaluations_[0].execute(statement, [&] { return prefix + std::to_string(names_++); });
    if (statement.results.size() > max_results) return std::nullopt;
    for (size_t call = 1; call < calls(); ++call) evaluations_[call].execute(statement);
  } catch (const InputError&) {
    return std::nullopt;
  }
  if (std::ranges::any_of(evaluations_, [](const Evaluation& evaluation) {
        return evaluation.is_unpredictable() || evaluation.gradients_are_undecided() ||
               evaluation.is_steered_by_draws();
      })) {
    return std::nullopt;
  }

  std::vector<Tensor> results;
  if (statement.results.size() != 1 || numbers_of(statement.results[0]).empty()) {
    for (std::string& name : statement.results) {
      std::optional<Tensor> result = describe(name);
      if (result && !is_dull(statement, *result)) {
        results.push_back(std::move(*result));
      } else {
        name = unused_result;
      }
    }
    if (results.empty() && !statement.results.empty()) return std::nullopt;
    for_each_use(statement, [&](const Name& used) {
      for (Tensor& tensor : tensors_) tensor.is_unread &= tensor.name != used.text;
    });
  }
  if (statement_writes(statement) && !refresh_after_write(statement)) return std::nullopt;
  for (Tensor& result : results) {
    result.is_drawn = draws_numbers(statement);
    tensors_.push_back(std::move(result));
    // Autograd refuses a write to a view of a leaf.
    const auto shares = [&](const Tensor& other) {
      return other.storage == tensors_.back().storage;
    };
    if (std::ranges::any_of(tensors_, [&](const Tensor& other) {
          return shares(other) && ((other.is_input && other.requires_grad) || other.is_drawn);
        })) {
      for (Tensor& other : tensors_) other.is_writable &= !shares(other);
    }
  }
  graph_.statements.push_back(std::move(statement));
  return graph_.statements.back().results;
}

/// Every view of a written storage now has other values, and is worth reading again.
bool Builder::refresh_after_write(const Statement& statement) {
  std::vector<const void*> storages;
  for_each_use(statement, [&](const Name& used, Location) {
    if (const Tensor* tensor = find(used.text)) storages.push_back(tensor->storage);
  });
  for (Tensor& tensor : tensors_) {
    if (std::ranges::count(storages, tensor.storage) == 0) continue;
    std::optional<Tensor> now = describe(tensor.name);
    if (!now) return false;
    now->is_input = tensor.is_input;
    now->is_drawn = tensor.is_drawn;
    now->is_writable &= tensor.is_writable;
    now->is_unread = tensor.is_unread || (!tensor.is_input && random_.chance(0.4));
    tensor = std::move(*now);
  }
  return true;
}

Builder::Mark Builder::mark() const {
  Mark mark{graph_.inputs.size(), graph_.statements.size(), names_, writes_, tensors_, {}};
  for (const Evaluation& evaluation : evaluations_)
    mark.checkpoints.push_back(evaluation.checkpoint());
  return mark;
}

void Builder::roll_back(const Mark& mark) {
  graph_.inputs.resize(mark.inputs);
  for (Call& call : graph_.calls) call.arguments.resize(mark.inputs);
  graph_.statements.resize(mark.statements);
  names_ = mark.names;
  tensors_ = mark.tensors;
  if (writes_ != mark.writes) return replay_all();
  for (size_t call = 0; call < calls(); ++call)
    evaluations_[call].roll_back(mark.checkpoints[call]);
}

std::pair<Graph, Expectations> Builder::finish(const std::vector<std::string>& outputs) && {
  for (const std::string& name : outputs) graph_.outputs.push_back(variable(name));
  Expectations expected;
  for (size_t call = 0; call < calls(); ++call)
    expected.push_back(evaluations_[call].finish_call(graph_, call));
  return {std::move(graph_), std::move(expected)};
}

}  // namespace strain
