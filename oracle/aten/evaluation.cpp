#include "oracle/evaluation.h"

#include <ATen/Parallel.h>
#include <ATen/ops/zeros.h>
#include <fmt/format.h>
#include <torch/version.h>

#include <algorithm>

#include "graph/builtins.h"
#include "graph/inputs.h"
#include "graph/walk.h"
#include "oracle/aten/confinement.h"
#include "oracle/aten/guard_zones.h"
#include "oracle/aten/interpreter.h"
#include "oracle/lifetimes.h"

namespace strain {
namespace {

using aten::Stack;
using c10::IValue;

/// A smaller constant is not worth treating apart.
constexpr int64_t least_constant_elements = 1 << 14;

struct SilentWarnings : c10::WarningHandler {
  void process(const c10::Warning&) override {}
};

void configure_libtorch() {
  static SilentWarnings handler;
  // One thread keeps sums in one order, and workers already fill the cores.
  [[maybe_unused]] static const bool once =
      (at::set_num_threads(1), aten::install_guard_zones(), true);
  c10::WarningUtils::set_warning_handler(&handler);
}

at::Tensor cotangent_for(const at::Tensor& output, size_t call, size_t position) {
  const DType dtype = aten::dtype_of(output);
  Bytes bytes(output.numel() * size_of(dtype));
  for (int64_t i = 0; i < output.numel(); ++i) {
    store_element(dtype, &bytes[i * size_of(dtype)], cotangent(call, position, i));
  }
  return aten::flat_tensor(dtype, bytes).view(output.sizes());
}

}  // namespace

struct Evaluation::State : aten::Interpreter {
  using Interpreter::Interpreter;

  struct Input {
    IValue value;
    bool is_leaf = false;
  };

  std::vector<std::string> names_in_order;
  std::vector<Input> inputs;
  /// The input storages, as flat tensors.
  std::vector<at::Tensor> storages;
  /// What each of them held at first.
  std::vector<Buffer> given;
  Checkpoint after_parameters;
  bool reuses_freed_graph = false;
  /// These two are what `foresee` has learnt.
  std::set<std::string> constants;
  const Inputs* foreseen = nullptr;
  /// How many variables and inputs hold each tensor.
  std::unordered_map<const c10::TensorImpl*, int> holders;
  /// For a survey.
  std::map<const c10::StorageImpl*, std::pair<aten::StorageIdentity, int>> storage_numbers;

  void define(const std::string& name, IValue value) {
    if (value.isTensor()) ++holders[value.toTensor().unsafeGetTensorImpl()];
    variables[name] = std::move(value);
    names_in_order.push_back(name);
  }

  int number_of_storage(const at::Tensor& tensor) {
    return storage_numbers
        .try_emplace(aten::storage_of(tensor), aten::identity_of(tensor), storage_numbers.size())
        .first->second.second;
  }

  /// Of the input at `position`, which is the first on its storage.
  void add_storage(const std::vector<std::string>& names, const Frame& frame, size_t position) {
    const auto& view = std::get<TensorView>(frame.values[position]);
    given.resize(storages.size());
    given.push_back(frame.storages[view.storage]);
    const at::Tensor& flat = storages.emplace_back(aten::flat_tensor(view.dtype, given.back()));
    if (foreseen != nullptr && std::ranges::count(foreseen->computed, names[position]) != 0)
      return ensemble.adopt_computed(flat);
    bool is_constant = flat.is_floating_point() && flat.numel() >= least_constant_elements;
    for (size_t i = position; is_constant && i < names.size(); ++i) {
      const auto* same = std::get_if<SameAs>(&frame.values[i]);
      const auto* other =
          std::get_if<TensorView>(&frame.values[same != nullptr ? same->position : i]);
      if (other != nullptr && other->storage == view.storage)
        is_constant = constants.contains(names[i]);
    }
    is_constant ? ensemble.adopt_constant(flat, differentiates) : ensemble.adopt(flat);
  }

  void bind(const std::vector<std::string>& names, const std::vector<bool>& leaves,
            const Frame& frame) {
    const size_t first_input = inputs.size();
    const size_t first_storage = storages.size();
    for (size_t i = 0; i < names.size(); ++i) {
      const Value& value = frame.values.at(i);
      Input input{{}, leaves[i]};
      if (const auto* view = std::get_if<TensorView>(&value)) {
        if (first_storage + view->storage == storages.size()) add_storage(names, frame, i);
        input.value = input_tensor(storages.at(first_storage + view->storage), *view, leaves[i]);
      } else if (const auto* same = std::get_if<SameAs>(&value)) {
        input = inputs[first_input + same->position];
      } else if (const auto* flag = std::get_if<bool>(&value)) {
        input.value = *flag;
      } else if (const auto* integer = std::get_if<int64_t>(&value)) {
        input.value = *integer;
      } else if (const auto* real = std::get_if<double>(&value)) {
        input.value = *real;
      }
      define(names[i], input.value);
      inputs.push_back(std::move(input));
    }
  }

  at::Tensor input_tensor(const at::Tensor& storage, const TensorView& view, bool is_leaf) {
    const at::Tensor tensor = ensemble.derive(storage, [&](const at::Tensor& flat) {
      return flat.as_strided(view.shape, view.strides, view.offset);
    });
    return is_leaf ? ensemble.leaf_of(tensor, differentiates) : tensor;
  }

  void add_gradients(const Graph& graph, size_t call, aten::Observer& observer,
                     CallExpectation& into) {
    const bool has_cotangents = foreseen != nullptr && !foreseen->cotangents.values.empty();
    aten::Roots roots;
    auto& [outputs, cotangents] = roots;
    for (size_t position = 0; position < graph.outputs.size(); ++position) {
      const IValue output = value_of(graph.outputs[position]);
      if (!output.isTensor() || !output.toTensor().requires_grad()) continue;
      outputs.push_back(output.toTensor());
      const auto* view = has_cotangents
                             ? std::get_if<TensorView>(&foreseen->cotangents.values.at(position))
                             : nullptr;
      cotangents.push_back(
          view != nullptr
              ? aten::flat_tensor(view->dtype, foreseen->cotangents.storages[view->storage])
                    .as_strided(view->shape, view->strides, view->offset)
          : has_cotangents ? at::zeros(outputs.back().sizes(), outputs.back().scalar_type())
                           : cotangent_for(outputs.back(), call, position));
    }
    aten::add_custom_gradients(*this, 0, roots);
    std::vector<at::Tensor> leaves;
    for (const Input& input : inputs) {
      if (input.is_leaf) leaves.push_back(input.value.toTensor());
    }
    auto gradients = ensemble.differentiate(outputs, cotangents, leaves, has_cotangents);
    auto next = gradients.begin();
    for (const Input& input : inputs) {
      aten::Ensemble::Gradient none;
      aten::Ensemble::Gradient& gradient = input.is_leaf ? *next++ : none;
      into.eager.gradients.push_back(observer.observe(gradient.declared));
      into.gradients.push_back(std::move(gradient.envelope));
    }
  }
};

Evaluation::Evaluation(int disturbed_runs, uint64_t seed, Promises promises)
    : state_(std::make_unique<State>(aten::Ensemble(disturbed_runs, seed, promises))) {
  configure_libtorch();
}

Evaluation::Evaluation(Evaluation&&) noexcept = default;
Evaluation& Evaluation::operator=(Evaluation&&) noexcept = default;
Evaluation::~Evaluation() = default;

void Evaluation::foresee(const Graph& graph, const Inputs& inputs) {
  state_->foreseen = &inputs;
  state_->differentiates = false;
  for (size_t call = 0; call < graph.calls.size(); ++call)
    state_->differentiates |= runs_backward(graph, call);
  state_->constants = constant_inputs(graph);
}

void Evaluation::begin_call(const Graph& graph, size_t call) {
  state_->reuses_freed_graph = call > 0 && state_->differentiates &&
                               std::ranges::any_of(state_->inputs, [](const State::Input& kept) {
                                 return kept.value.isTensor() && !kept.value.toTensor().is_leaf();
                               });
  state_->callers_autocast = callers_autocast(graph);
  if (const std::optional<int64_t> seed = random_seed(graph)) state_->draws.seed(*seed + call);
  if (state_->foreseen != nullptr && call < state_->foreseen->drawn.size())
    state_->draws.read_from(graph.outputs, state_->foreseen->drawn[call]);
}

void Evaluation::release(const std::string& name) {
  const auto variable = state_->variables.extract(name);
  if (variable.empty() || !variable.mapped().isTensor()) return;
  const at::Tensor& tensor = variable.mapped().toTensor();
  if (--state_->holders[tensor.unsafeGetTensorImpl()] > 0) return;
  state_->holders.erase(tensor.unsafeGetTensorImpl());
  state_->ensemble.release(tensor);
}

void Evaluation::note(const std::string& name, Survey& survey) {
  const IValue& value = state_->variables.at(name);
  Value plain;
  if (const std::optional<Number> number = aten::number_in(value))
    plain = std::visit([](auto one) { return Value{one}; }, *number);
  if (value.isTensor()) {
    TensorView view = aten::view_of(value.toTensor());
    view.storage = state_->number_of_storage(value.toTensor());
    plain = std::move(view);
    if (value.toTensor().requires_grad()) survey.differentiable.insert(name);
  }
  survey.values.try_emplace(name, std::move(plain));
}

void Evaluation::note(const Statement& statement, Survey& survey) {
  for_each_use(statement, [&](const Name& name, Location) { note(name.text, survey); });
  for (const std::string& result : statement.results) {
    if (result != unused_result) note(result, survey);
  }
  std::vector<int>& writes = survey.writes.emplace_back();
  for (const at::Tensor& tensor : std::exchange(state_->ensemble.just_written, {}))
    writes.push_back(state_->number_of_storage(tensor));
}

void Evaluation::bind_parameters(const Graph& graph, const Frame& frame) {
  aten::fence_new_buffers(aten::needs_fences(graph));
  std::vector<std::string> names;
  std::vector<bool> leaves;
  for (const Parameter& parameter : graph.parameters) {
    names.push_back(parameter.name);
    leaves.push_back(parameter.tensor.grad);
  }
  state_->bind(names, leaves, frame);
  state_->after_parameters = checkpoint();
}

void Evaluation::bind_arguments(const std::vector<std::string>& names,
                                const std::vector<CallArgument>& arguments, const Frame& frame) {
  std::vector<bool> leaves;
  for (const CallArgument& argument : arguments) {
    const auto* tensor = std::get_if<TensorSpec>(&argument);
    leaves.push_back(tensor != nullptr && tensor->grad);
  }
  state_->bind(names, leaves, frame);
}

void Evaluation::execute(Statement& statement, const std::function<std::string()>& name_results) {
  state_->ensemble.just_written.clear();
  const Stack results = state_->run(statement);
  while (name_results && statement.results.size() < results.size()) {
    statement.results.push_back(name_results());
  }
  aten::Interpreter::check_result_count(statement, results);
  for (size_t i = 0; i < statement.results.size(); ++i) {
    if (statement.results[i] != unused_result) state_->define(statement.results[i], results[i]);
  }
}

void Evaluation::limit_new_elements(int64_t count) { state_->ensemble.max_new_elements = count; }

std::optional<TensorFacts> Evaluation::facts(const std::string& name) const {
  const IValue& value = state_->variables.at(name);
  if (!value.isTensor() || value.toTensor().numel() > state_->ensemble.max_new_elements)
    return std::nullopt;
  const at::Tensor& tensor = value.toTensor();
  TensorFacts facts{aten::view_of(tensor), aten::storage_of(tensor)};
  facts.requires_grad = tensor.requires_grad();
  if (tensor.numel() == 0) return facts;

  const auto count = static_cast<double>(tensor.numel() * parts_in(facts.view.dtype));
  const auto tolerances = state_->ensemble.envelope_of(tensor).tolerances(facts.view.dtype);
  facts.judged_share =
      1 - static_cast<double>(std::ranges::count(tolerances, Envelope::undecided)) / count;
  std::vector<double> values = aten::doubles_of(tensor);
  std::erase_if(values, [](double element) { return !std::isfinite(element); });
  facts.finite_share = static_cast<double>(values.size()) / count;
  if (values.empty()) return facts;
  facts.lowest = facts.highest = values[0];
  facts.smallest_magnitude = std::fabs(values[0]);
  for (double element : values) {
    facts.lowest = std::min(facts.lowest, element);
    facts.highest = std::max(facts.highest, element);
    facts.smallest_magnitude = std::min(facts.smallest_magnitude, std::fabs(element));
  }
  return facts;
}

std::optional<Number> Evaluation::number(const std::string& name) const {
  return aten::number_in(state_->variables.at(name));
}

bool Evaluation::is_steered_by_draws() const { return state_->ensemble.effort.is_steered_by_draws; }

bool Evaluation::is_unpredictable() const { return !state_->ensemble.unpredictable.empty(); }

bool Evaluation::gradients_are_undecided() const { return state_->ensemble.gradients_undecided; }

Evaluation::Checkpoint Evaluation::checkpoint() const {
  return {state_->names_in_order.size(), state_->inputs.size(),
          state_->storages.size(),       is_unpredictable(),
          gradients_are_undecided(),     state_->ensemble.effort};
}

void Evaluation::roll_back(const Checkpoint& checkpoint) {
  for (auto& names = state_->names_in_order; names.size() > checkpoint.variables;
       names.pop_back()) {
    const auto variable = state_->variables.extract(names.back());
    if (!variable.empty() && variable.mapped().isTensor())
      --state_->holders[variable.mapped().toTensor().unsafeGetTensorImpl()];
  }
  state_->inputs.resize(checkpoint.inputs);
  state_->storages.resize(checkpoint.storages);
  if (!checkpoint.unpredictable) state_->ensemble.unpredictable.clear();
  state_->ensemble.gradients_undecided = checkpoint.gradients_undecided;
  state_->ensemble.effort = checkpoint.effort;
}

CallExpectation Evaluation::finish_call(const Graph& graph, size_t call) {
  aten::Ensemble& ensemble = state_->ensemble;
  CallExpectation expectation;
  aten::Observer observer(expectation.eager);
  for (size_t i = 0; i < state_->storages.size(); ++i) {
    const at::Tensor& storage = state_->storages[i];
    const Buffer& given = state_->given[i];
    if (storage.storage().nbytes() == given.size() && !given.empty() &&
        std::memcmp(storage.storage().data(), given.data(), given.size()) == 0)
      observer.observe_unchanged(storage, given);
    observer.observe(storage);
    expectation.storage_dtypes.push_back(aten::dtype_of(storage));
    expectation.storages.push_back(ensemble.was_written(storage) ? ensemble.envelope_of(storage)
                                                                 : Envelope{});
  }
  for (const State::Input& input : state_->inputs) {
    expectation.eager.inputs.push_back(observer.observe(input.value));
  }
  for (const Argument& name : graph.outputs) {
    const IValue output = state_->value_of(name);
    expectation.eager.outputs.push_back(observer.observe(output));
    expectation.outputs.push_back(output.isTensor() ? ensemble.envelope_of(output.toTensor())
                                                    : Envelope{});
  }
  if (runs_backward(graph, call)) state_->add_gradients(graph, call, observer, expectation);
  state_->custom_gradients.clear();
  expectation.reuses_freed_graph = state_->reuses_freed_graph;
  expectation.broken_law = std::exchange(state_->draws.broken_law, std::nullopt);
  expectation.unpredictable = ensemble.unpredictable;
  expectation.effort = std::exchange(ensemble.effort, {});

  // A parameter may carry the trouble into the next call.
  state_->after_parameters.unpredictable = !graph.parameters.empty();
  roll_back(state_->after_parameters);
  std::vector<at::Tensor> kept = state_->storages;
  for (const State::Input& input : state_->inputs) aten::collect_tensors(input.value, kept);
  ensemble.keep_only(kept);
  return expectation;
}

void check_unreached(const Statement& statement) {
  if (builtin_of(statement)) return;
  aten::refuse_unconfined_operator(statement.op);
  if (std::ranges::count(aten::overloads_of(statement.op), statement.overload,
                         &aten::Overload::name) == 0)
    throw InputError("after a refusal, an operator needs its overload, as in sum.default",
                     statement.location);
}

bool is_aten_operator(const std::string& name) { return !aten::overloads_of(name).empty(); }

std::string libtorch_release() { return TORCH_VERSION; }

}  // namespace strain
