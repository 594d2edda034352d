#include "oracle/aten/interpreter.h"

#include <ATen/autocast_mode.h>
#include <c10/core/InferenceMode.h>
#include <fmt/format.h>

#include "graph/walk.h"

namespace strain::aten {
namespace {

using c10::IValue;

IValue ivalue_of(Number number) {
  return std::visit([](auto value) { return IValue(value); }, number);
}

Stack flattened(const Stack& returns) {
  Stack values;
  for (const IValue& value : returns) {
    if (value.isList()) {
      values.insert(values.end(), value.toListRef().begin(), value.toListRef().end());
    } else {
      values.push_back(value);
    }
  }
  for (IValue& value : values) {
    if (value.isTensor() && !value.toTensor().defined()) value = IValue();
  }
  return values;
}

/// Autocast leaves f64 alone, so it changes the declared run only.
class AutocastMode {
 public:
  explicit AutocastMode(const DType* dtype) {
    at::autocast::set_autocast_cache_enabled(false);
    at::autocast::set_autocast_enabled(at::kCPU, dtype != nullptr);
    if (dtype != nullptr) at::autocast::set_autocast_dtype(at::kCPU, scalar_type_of(*dtype));
  }
  AutocastMode(const AutocastMode&) = delete;
  AutocastMode& operator=(const AutocastMode&) = delete;
  ~AutocastMode() {
    at::autocast::set_autocast_enabled(at::kCPU, was_enabled_);
    at::autocast::set_autocast_dtype(at::kCPU, former_type_);
  }

 private:
  bool was_enabled_ = at::autocast::is_autocast_enabled(at::kCPU);
  at::ScalarType former_type_ = at::autocast::get_autocast_dtype(at::kCPU);
};

Stack within(std::span<const Statement> contexts, c10::function_ref<Stack()> work) {
  if (contexts.empty()) return work();
  std::optional<AutocastMode> autocast;
  std::optional<c10::InferenceMode> inference;
  std::optional<c10::NoGradGuard> no_grad;
  const std::optional<Builtin> kind = builtin_of(contexts.front());
  if (kind == Builtin::Autocast) autocast.emplace(contexts.front().arguments[0].get_if<DType>());
  if (kind == Builtin::InferenceMode) inference.emplace();
  if (kind == Builtin::NoGrad) no_grad.emplace();
  return within(contexts.subspan(1), work);
}

at::Tensor first_tensor(const Statement& statement, const Stack& values) {
  if (!values.at(0).isTensor()) throw InputError(statement.op + " needs a tensor");
  return values[0].toTensor();
}

IValue size_of_dimension(const at::Tensor& tensor, const IValue& dim) {
  if (!dim.isInt() || dim.toInt() < -tensor.dim() || dim.toInt() >= tensor.dim())
    throw InputError(fmt::format("size needs one of the tensor's {} dimensions", tensor.dim()));
  return tensor.size(dim.toInt());
}

std::optional<Stack> compute(const BuiltinRow& row, const Statement& statement,
                             const Stack& values) {
  std::vector<Number> numbers;
  for (const IValue& value : values) {
    if (const std::optional<Number> number = number_in(value)) numbers.push_back(*number);
  }
  if (numbers.size() == values.size() && statement.keywords.empty() &&
      numbers.size() >= row.least_arguments && numbers.size() <= row.most_arguments)
    return Stack{ivalue_of(row.compute(numbers))};
  if (row.space.empty()) return std::nullopt;
  throw InputError(fmt::format("{}.{} takes numbers; item(x) gives one", row.space, row.name));
}

}  // namespace

IValue Interpreter::value_of(const Argument& argument) const {
  if (const auto* name = argument.get_if<Name>()) return variables.at(name->text);
  const std::optional<Number> number = number_of(argument);
  return number ? ivalue_of(*number) : IValue();
}

Stack Interpreter::values_of(const std::vector<Argument>& arguments) const {
  Stack values;
  values.reserve(arguments.size());
  for (const Argument& argument : arguments) values.push_back(value_of(argument));
  return values;
}

Stack Interpreter::run(Statement& statement) {
  std::optional<AutocastMode> callers;
  if (depth_ == 0 && callers_autocast) callers.emplace(&*callers_autocast);
  const auto locate = [&](const InputError& error) {
    return error.location().line != 0 ? error.location() : statement.location;
  };
  try {
    return within(statement.contexts, [&] {
      const BuiltinRow* row = find_builtin(statement);
      std::optional<Stack> results = row != nullptr ? run_builtin(*row, statement) : std::nullopt;
      return results ? std::move(*results) : run_operator(statement);
    });
  } catch (const EagerRefusal& refusal) {
    throw EagerRefusal(refusal.op, refusal.complaint, locate(refusal));
  } catch (const InputError& error) {
    throw InputError(error.what(), locate(error));
  }
}

Stack Interpreter::run_operator(Statement& statement) {
  BoundCall call = bind_call(statement, variables);
  statement.overload = call.overload->name;
  if (draws.is_drawing(call)) return draws.run(call, statement.results, *this);
  std::vector<BoundCall> calls = members_of_mixed_foreach(call);
  if (calls.empty()) return flattened(ensemble.run(std::move(call)));
  Stack results;
  for (BoundCall& member : calls)
    std::ranges::move(flattened(ensemble.run(std::move(member))), std::back_inserter(results));
  return results;
}

std::optional<Stack> Interpreter::run_builtin(const BuiltinRow& row, Statement& statement) {
  if (!row.blocks.empty()) {
    try {
      return run_with_blocks(row.builtin, statement, *this);
    } catch (const c10::Error& error) {
      throw InputError(fmt::format("eager refuses {}: {}", row.name, complaint_of(error)));
    }
  }
  const Stack values = values_of(statement.arguments);
  switch (row.builtin) {
    case Builtin::Size:
      return Stack{size_of_dimension(first_tensor(statement, values), values.at(1))};
    case Builtin::Arithmetic: return compute(row, statement, values);
    case Builtin::Kept: return Stack{values.at(0)};
    case Builtin::Data:
      return Stack{ensemble.derive(first_tensor(statement, values),
                                   [](const at::Tensor& t) { return t.variable_data(); })};
    case Builtin::Opaque: {
      std::vector<at::Tensor> operands;
      for (size_t i = 2; i < values.size(); ++i) collect_tensors(values[i], operands);
      return Stack{ensemble.run_opaque(first_tensor(statement, values),
                                       as_double(*number_in(values[1])), operands)};
    }
    case Builtin::Tensor: {
      const Recording constant = constant_of(statement);
      const at::Tensor tensor = flat_tensor(constant.dtype, constant.bytes).view(constant.shape);
      ensemble.adopt(tensor);
      return Stack{tensor};
    }
    case Builtin::GraphBreak: return Stack{};
    default: throw std::logic_error("a context is run as a statement");
  }
}

void Interpreter::check_result_count(const Statement& statement, const Stack& results) {
  if (statement.results.empty() || statement.results.size() == results.size()) return;
  throw InputError(fmt::format("{} gives {} results, and {} are named", statement.op,
                               results.size(), statement.results.size()),
                   statement.location);
}

Stack Interpreter::run_block(Block& block, const Stack& arguments) {
  if (arguments.size() != block.parameters.size()) {
    throw InputError(fmt::format("an inner function takes {} arguments, and gets {}",
                                 block.parameters.size(), arguments.size()));
  }
  const auto leave = [&](int*) {
    --depth_;
    for (const std::string& name : block.parameters) variables.erase(name);
    for (const Statement& statement : block.statements) {
      for (const std::string& name : statement.results) variables.erase(name);
    }
  };
  const std::unique_ptr<int, decltype(leave)> scope(&++depth_, leave);
  for (size_t i = 0; i < arguments.size(); ++i) variables[block.parameters[i]] = arguments[i];
  for (Statement& statement : block.statements) {
    const Stack results = run(statement);
    check_result_count(statement, results);
    for (size_t i = 0; i < statement.results.size(); ++i)
      variables[statement.results[i]] = results[i];
  }
  return values_of(block.results);
}

void Interpreter::rehearse(Block& block, const Stack& arguments) const {
  Interpreter scratch(Ensemble(0, 0, {}));
  scratch.draws = draws.for_rehearsal();
  const auto copy_of = [&](const IValue& value) {
    return map_tensors(value, [&](const at::Tensor& tensor) {
      const at::Tensor copy =
          tensor.detach()
              .as_strided({storage_length(tensor)}, {1}, 0)
              .clone()
              .as_strided(tensor.sizes(), tensor.strides(), tensor.storage_offset());
      scratch.ensemble.adopt_view(copy);
      return copy;
    });
  };
  for_each_use(Statement{.blocks = {block}}, [&](const Name& name, Location) {
    if (!scratch.variables.contains(name.text))
      scratch.variables[name.text] = copy_of(variables.at(name.text));
  });
  Stack copies;
  for (const IValue& argument : arguments) copies.push_back(copy_of(argument));
  const KeptStream stream;
  scratch.run_block(block, copies);
}

at::Tensor Interpreter::apply(const std::string& op, const Stack& arguments,
                              const std::vector<Keyword>& keywords) {
  Statement statement{.op = op, .keywords = keywords};
  Variables given;
  const auto name = [&](const IValue& value) {
    return variable(given.emplace(std::to_string(given.size()), value).first->first);
  };
  for (const IValue& argument : arguments) {
    Argument::List items;
    for (const IValue& item : argument.isList() ? argument.toListRef() : c10::ArrayRef<IValue>())
      items.push_back(name(item));
    statement.arguments.push_back(argument.isList() ? Argument{items} : name(argument));
  }
  return ensemble.run(bind_call(statement, given)).at(0).toTensor();
}

}  // namespace strain::aten
