// What the built-ins that have blocks mean, in terms of ordinary statements and autograd.
#include <ATen/ops/_make_dual.h>
#include <ATen/ops/_unpack_dual.h>
#include <c10/core/GradMode.h>
#include <fmt/format.h>
#include <torch/csrc/autograd/forward_grad.h>

#include <algorithm>

#include "graph/walk.h"
#include "oracle/aten/interpreter.h"

namespace strain::aten {
namespace {

using c10::IValue;

constexpr int most_iterations = 1000;

void require(bool holds, const std::string& cause) {
  if (!holds) throw InputError(cause);
}

std::vector<at::Tensor> tensors_in(const Stack& values) {
  std::vector<at::Tensor> tensors;
  for (const IValue& value : values) collect_tensors(value, tensors);
  return tensors;
}

std::vector<at::Tensor> only_tensors(const Stack& values, std::string_view what) {
  std::vector<at::Tensor> tensors = tensors_in(values);
  require(tensors.size() == values.size(), fmt::format("{} must be tensors", what));
  return tensors;
}

bool needs_gradient(const Stack& values) {
  return c10::GradMode::is_enabled() &&
         std::ranges::any_of(tensors_in(values), &at::Tensor::requires_grad);
}

at::Tensor detached(Ensemble& ensemble, const at::Tensor& tensor) {
  return ensemble.derive(tensor, [](const at::Tensor& t) { return t.detach(); });
}

/// A tensor goes through an operator, so that the ensemble notices if its runs disagree.
bool truth_of(Interpreter& in, const IValue& value) {
  if (const std::optional<Number> number = number_in(value)) return as_double(*number) != 0;
  require(value.isTensor(), "a condition is a number, or a tensor of one element");
  const Overload& test = overloads_of("is_nonzero").front();
  return in.ensemble.run({&test, {value}}).at(0).toBool();
}

Stack run_cond(Statement& statement, Interpreter& in, Stack operands) {
  const bool is_true = truth_of(in, operands.front());
  operands.erase(operands.begin());
  require(statement.blocks[0].results.size() == statement.blocks[1].results.size(),
          "both branches must return as many results");
  in.rehearse(statement.blocks[is_true ? 1 : 0], operands);
  return in.run_block(statement.blocks[is_true ? 0 : 1], operands);
}

Stack run_while_loop(Statement& statement, Interpreter& in, Stack carried) {
  Block& body = statement.blocks[1];
  require(statement.blocks[0].results.size() == 1, "a loop's condition returns one result");
  require(body.results.size() == carried.size(), "a loop's body returns all that it carries");
  for (int done = 0; done <= most_iterations; ++done) {
    if (!truth_of(in, in.run_block(statement.blocks[0], carried).front())) {
      if (done == 0) in.rehearse(body, carried);
      return carried;
    }
    carried = in.run_block(body, carried);
  }
  throw InputError(fmt::format("the loop does not end within {} iterations", most_iterations));
}

/// The keyword's value for each of `count` things, which one value may stand for.
Stack dimensions(const Statement& statement, const Interpreter& in, const char* keyword,
                 size_t count) {
  const Argument* given = find_keyword(statement.keywords, keyword);
  const auto* list = given != nullptr ? given->get_if<Argument::List>() : nullptr;
  const Stack dims = list != nullptr
                         ? in.values_of(*list)
                         : Stack(count, given != nullptr ? in.value_of(*given) : IValue(0));
  require(dims.size() == count, fmt::format("{} needs {} entries", keyword, count));
  return dims;
}

Stack run_vmap(Statement& statement, Interpreter& in, const Stack& operands) {
  Block& body = statement.blocks[0];
  const Stack in_dims = dimensions(statement, in, "in_dims", operands.size());
  const Stack out_dims = dimensions(statement, in, "out_dims", body.results.size());
  std::set<int64_t> lengths;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!in_dims[i].isNone()) lengths.insert(operands[i].toTensor().size(in_dims[i].toInt()));
  }
  require(lengths.size() == 1 && *lengths.begin() > 0,
          "the mapped dimensions must have one length, of at least 1");
  std::vector<std::vector<at::Tensor>> slices(body.results.size());
  for (int64_t at = 0; at < *lengths.begin(); ++at) {
    Stack arguments = operands;
    for (size_t i = 0; i < operands.size(); ++i) {
      if (!in_dims[i].isNone()) arguments[i] = in.apply("select", {operands[i], in_dims[i], at});
    }
    const auto results = only_tensors(in.run_block(body, arguments), "the results of vmap");
    for (size_t i = 0; i < results.size(); ++i) slices[i].push_back(results[i]);
  }
  Stack results;
  for (size_t i = 0; i < slices.size(); ++i)
    results.emplace_back(in.apply("stack", {slices[i], out_dims[i]}));
  return results;
}

/// Derivatives that are values. What leaves a gradient undecided leaves them undefined, and the
/// disturbed runs say nothing about their own gradients.
Stack with_derivatives(const Statement& statement, Interpreter& in, c10::function_ref<Stack()> work,
                       size_t first_derivative) {
  Ensemble& ensemble = in.ensemble;
  bool is_nested = false;
  for_each_use(statement, [&](const Name& name, Location) {
    is_nested |= std::ranges::any_of(tensors_in({in.variables.at(name.text)}), is_differentiated);
  });
  const bool were_undecided = std::exchange(ensemble.gradients_undecided, false);
  Stack results = work();
  for (size_t i = first_derivative; i < results.size(); ++i)
    results[i] = ensemble.derivative_as_value(results[i].toTensor());
  ensemble.gradients_undecided = were_undecided || is_nested;
  return results;
}

Stack run_grad(Statement& statement, Interpreter& in, const Stack& operands) {
  Ensemble& ensemble = in.ensemble;
  const auto work = [&] {
    const c10::AutoGradMode enabled(true);
    const bool differentiated = std::exchange(in.differentiates, true);
    const size_t first_custom = in.custom_gradients.size();
    std::vector<at::Tensor> leaves;
    for (const at::Tensor& operand : only_tensors(operands, "the operands of grad"))
      leaves.push_back(ensemble.leaf_of(detached(ensemble, operand), true));
    const Stack loss = in.run_block(statement.blocks[0], {leaves.begin(), leaves.end()});
    require(loss.size() == 1 && loss[0].isTensor() && loss[0].toTensor().dim() == 0,
            "a loss is one tensor without dimensions");
    Roots roots;
    if (needs_gradient(loss)) roots = {{loss[0].toTensor()}, {in.apply("ones_like", loss)}};
    add_custom_gradients(in, first_custom, roots);
    in.differentiates = differentiated;
    Stack gradients;
    for (const at::Tensor& gradient : ensemble.pull_back(roots.outputs, roots.cotangents, leaves))
      gradients.emplace_back(
          gradient.defined() ? gradient : in.apply("zeros_like", {leaves[gradients.size()]}));
    return gradients;
  };
  return with_derivatives(statement, in, work, 0);
}

class DualLevel {
 public:
  DualLevel() = default;
  DualLevel(const DualLevel&) = delete;
  DualLevel& operator=(const DualLevel&) = delete;
  ~DualLevel() { torch::autograd::ForwardADLevel::release_idx(index_); }

 private:
  uint64_t index_ = torch::autograd::ForwardADLevel::get_next_idx();
};

Stack run_jvp(Statement& statement, Interpreter& in, const Stack& operands) {
  Ensemble& ensemble = in.ensemble;
  const std::vector<at::Tensor> given = only_tensors(operands, "the operands of jvp");
  const size_t count = given.size() / 2;
  require(given.size() % 2 == 0, "jvp needs a tangent for each operand");
  const auto work = [&] {
    const DualLevel level;
    Stack duals;
    for (size_t i = 0; i < count; ++i) {
      const at::Tensor& tangent = given[count + i];
      require(tangent.scalar_type() == given[i].scalar_type(), "a tangent has its operand's dtype");
      ensemble.gradients_undecided |= ensemble.has_undefined_elements(tangent);
      // A copy, since the tangents are disturbed in place.
      duals.emplace_back(ensemble.derive({given[i], tangent}, [](at::TensorList pair) {
        return at::_make_dual(pair[0], pair[1].clone(), 0);
      }));
    }
    const auto duals_out = only_tensors(in.run_block(statement.blocks[0], duals), "jvp's results");
    Stack results;
    for (const at::Tensor& dual : duals_out) {
      results.emplace_back(ensemble.derive(
          dual, [](const at::Tensor& t) { return std::get<0>(at::_unpack_dual(t, 0)); }));
    }
    for (const at::Tensor& dual : duals_out) {
      results.emplace_back(ensemble.derive(dual, [](const at::Tensor& t) {
        const auto [primal, tangent] = at::_unpack_dual(t, 0);
        return tangent.defined() ? tangent : primal.new_zeros(primal.sizes());
      }));
    }
    return results;
  };
  return with_derivatives(statement, in, work, statement.blocks[0].results.size());
}

/// A compiler may hand an operator copies of what it writes to, so aliases of those are not
/// defined.
void check_writes(const Statement& statement, Interpreter& in, const Stack& operands,
                  std::span<const at::Tensor> written) {
  std::set<int64_t> declared;
  if (const Argument* given = find_keyword(statement.keywords, "mutates")) {
    require(given->is<Argument::List>(), "mutates lists the positions of operands");
    for (const IValue& position : in.values_of(*given->get_if<Argument::List>())) {
      require(position.isInt() && position.toInt() >= 0 &&
                  position.toInt() < std::ssize(operands) && operands[position.toInt()].isTensor(),
              "mutates lists the positions of tensors among the operands");
      declared.insert(position.toInt());
    }
  }
  const std::vector<at::Tensor> tensors = tensors_in(operands);
  for (int64_t i = 0; i < std::ssize(operands); ++i) {
    if (!operands[i].isTensor()) continue;
    const c10::StorageImpl* storage = storage_of(operands[i].toTensor());
    if (std::ranges::count(written, storage, storage_of) == 0 && !declared.contains(i)) continue;
    if (std::ranges::count(tensors, storage, storage_of) > 1) {
      in.ensemble.unpredictable = "a custom operator writes to an operand that another one aliases";
    } else {
      require(declared.contains(i), fmt::format("it writes to operand {}; add that to mutates", i));
    }
  }
}

Stack run_custom_op(Statement& statement, Interpreter& in, const Stack& operands) {
  require(!needs_gradient(operands),
          "a custom_op has no gradient; detach its operands, or call it within a function");
  require(std::ranges::none_of(operands, &IValue::isNone), "its operands are tensors and numbers");
  // Autocast stops at an operator that has no rule.
  const c10::impl::ExcludeDispatchKeyGuard plain(c10::autocast_dispatch_keyset);
  const c10::NoGradGuard no_grad;
  const size_t earlier = in.ensemble.just_written.size();
  Stack results;
  for (const at::Tensor& result :
       only_tensors(in.run_block(statement.blocks[0], operands), "a custom_op's results")) {
    results.emplace_back(
        in.apply("clone", {result}, {{"memory_format", {std::string("contiguous_format")}}}));
  }
  check_writes(statement, in, operands, std::span(in.ensemble.just_written).subspan(earlier));
  return results;
}

Stack run_function(Statement& statement, Interpreter& in, const Stack& operands) {
  Ensemble& ensemble = in.ensemble;
  Block& backward = statement.blocks[1];
  require(backward.results.size() == operands.size(),
          "a backward function returns a gradient, or None, for each operand");
  Stack results = [&] {
    const c10::NoGradGuard no_grad;
    return in.run_block(statement.blocks[0], operands);
  }();
  CustomGradient custom{&backward, operands, operands.size()};
  const bool is_needed = needs_gradient(operands);
  for (const at::Tensor& result : only_tensors(results, "a function's results")) {
    at::Tensor& leaf = custom.leaves.emplace_back();
    if (is_needed && is_inexact(result)) {
      leaf = ensemble.leaf_of(detached(ensemble, result), in.differentiates);
      // A leaf could not be written to.
      results[custom.leaves.size() - 1] = in.apply("clone", {leaf});
    }
  }
  custom.saved.insert(custom.saved.end(), results.begin(), results.end());
  Stack examples = custom.saved;
  examples.insert(examples.end(), results.begin(), results.end());
  in.rehearse(backward, examples);
  if (!is_needed) return results;

  for_each_argument(statement, [&](const Argument& argument) {
    const auto* name = argument.get_if<Name>();
    const size_t position =
        std::ranges::find(backward.parameters, name != nullptr ? name->text : "") -
        backward.parameters.begin();
    if (position >= custom.saved.size() || !custom.saved[position].isTensor()) return;
    const at::Tensor& tensor = custom.saved[position].toTensor();
    custom.versions.emplace_back(tensor, tensor._version());
  });
  // Their variables may be released before the backward block runs.
  for (IValue& value : custom.saved)
    value = map_tensors(value, [&](const at::Tensor& t) {
      return ensemble.derive(t, [](const at::Tensor& one) { return one.alias(); });
    });
  in.custom_gradients.push_back(std::move(custom));
  return results;
}

void run_backward_block(Interpreter& in, const CustomGradient& custom, Roots& roots) {
  std::vector<at::Tensor> leaves = custom.leaves;
  std::erase_if(leaves, [](const at::Tensor& leaf) { return !leaf.defined(); });
  const auto arrived = in.ensemble.pull_back(roots.outputs, roots.cotangents, leaves);
  if (std::ranges::none_of(arrived, &at::Tensor::defined)) return;
  for (const auto& [tensor, version] : custom.versions)
    require(tensor._version() == version, "what a backward function reads has been written to");

  const c10::NoGradGuard no_grad;
  Stack arguments = custom.saved;
  auto next = arrived.begin();
  for (size_t i = 0; i < custom.leaves.size(); ++i) {
    const at::Tensor gradient = custom.leaves[i].defined() ? *next++ : at::Tensor();
    arguments.emplace_back(gradient.defined()
                               ? in.ensemble.derivative_as_value(gradient)
                               : in.apply("zeros_like", {custom.saved[custom.operands + i]}));
  }
  const Stack gradients = in.run_block(*custom.backward, arguments);
  for (size_t i = 0; i < custom.operands; ++i) {
    const IValue& operand = custom.saved[i];
    if (!gradients[i].isTensor() || !operand.isTensor() || !operand.toTensor().requires_grad())
      continue;
    const at::Tensor summed =
        in.apply("sum_to_size", {gradients[i], operand.toTensor().sizes().vec()});
    in.ensemble.gradients_undecided |= in.ensemble.has_undefined_elements(summed);
    roots.outputs.push_back(operand.toTensor());
    roots.cotangents.push_back(in.apply("type_as", {summed, operand}));
  }
}

}  // namespace

Stack run_with_blocks(Builtin builtin, Statement& statement, Interpreter& interpreter) {
  const Stack operands = interpreter.values_of(statement.arguments);
  switch (builtin) {
    case Builtin::Cond: return run_cond(statement, interpreter, operands);
    case Builtin::WhileLoop: return run_while_loop(statement, interpreter, operands);
    case Builtin::Vmap: return run_vmap(statement, interpreter, operands);
    case Builtin::Grad: return run_grad(statement, interpreter, operands);
    case Builtin::Jvp: return run_jvp(statement, interpreter, operands);
    case Builtin::Checkpoint: return interpreter.run_block(statement.blocks[0], operands);
    case Builtin::CustomOp: return run_custom_op(statement, interpreter, operands);
    case Builtin::Function: return run_function(statement, interpreter, operands);
    default: throw std::logic_error("the reference lacks " + statement.op);
  }
}

void add_custom_gradients(Interpreter& interpreter, size_t first, Roots& roots) {
  // A backward pass runs outside the caller's autocast.
  const std::optional<DType> autocast = std::exchange(interpreter.callers_autocast, std::nullopt);
  for (auto& customs = interpreter.custom_gradients; customs.size() > first;) {
    const CustomGradient custom = std::move(customs.back());
    customs.pop_back();
    if (interpreter.differentiates) run_backward_block(interpreter, custom, roots);
  }
  interpreter.callers_autocast = autocast;
}

}  // namespace strain::aten
