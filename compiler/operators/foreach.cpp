// Operators on lists of tensors. As in eager on a CPU, each runs a plain operator item by item.
#include "compiler/errors.h"
#include "compiler/operators/registry.h"

namespace strain::compiler {
namespace {

/// Gives `plain` each item of the lists among `parameters`, and the other arguments as they are.
Decomposition for_each_item(std::string_view plain, std::vector<std::string_view> parameters) {
  return [plain, parameters = std::move(parameters)](const Operation& op) -> Results {
    if (op.has("out")) throw Unsupported("out= of a list");
    const size_t count = op.tensors("self").size();
    std::vector<Tensor> results;
    for (size_t i = 0; i < count; ++i) {
      Operand::List arguments;
      for (const std::string_view name : parameters) {
        const auto* list = op[name].get_if<Operand::List>();
        require(list == nullptr || list->size() == count, "lists differ in length");
        arguments.push_back(list != nullptr ? (*list)[i] : op[name]);
      }
      const Tensor result = call(op, plain, arguments);
      if (!plain.ends_with('_')) results.push_back(result);
    }
    return results;
  };
}

struct Form {
  std::string_view overloads;
  std::string_view parameters;
};

constexpr Form alone = {"default", "self"};
constexpr Form with_list = {"List Tensor", "self other"};
constexpr Form with_scaled_list = {"List Tensor", "self other alpha"};
constexpr Form with_number = {"Scalar", "self scalar"};
constexpr Form with_numbers = {"ScalarList", "self scalars"};
constexpr Form with_two_lists = {"Scalar", "self tensor1 tensor2 value"};
constexpr Form with_two_lists_and_numbers = {"ScalarList", "self tensor1 tensor2 scalars"};

}  // namespace

std::vector<Operator> foreach_operators() {
  std::vector<Operator> rows;
  const auto add = [&](std::string_view name, std::string_view plain,
                       std::initializer_list<Form> forms) {
    for (const auto& [overloads, parameters] : forms) {
      rows.push_back({name, overloads, parameters, for_each_item(plain, words_of(parameters))});
    }
  };
  const std::initializer_list<Form> sums = {with_scaled_list, with_number, with_numbers};
  const std::initializer_list<Form> pairs = {with_list, with_number, with_numbers};
  const std::initializer_list<Form> triples = {with_two_lists, with_two_lists_and_numbers};
  add("_foreach_add", "add", sums);
  add("_foreach_add_", "add_", sums);
  add("_foreach_sub", "sub", sums);
  add("_foreach_sub_", "sub_", sums);
  add("_foreach_mul", "mul", pairs);
  add("_foreach_mul_", "mul_", pairs);
  add("_foreach_div", "div", pairs);
  add("_foreach_div_", "div_", pairs);
  add("_foreach_maximum", "clamp_min", pairs);
  add("_foreach_maximum_", "clamp_min_", pairs);
  add("_foreach_minimum", "clamp_max", pairs);
  add("_foreach_minimum_", "clamp_max_", pairs);
  add("_foreach_addcmul", "addcmul", triples);
  add("_foreach_addcmul_", "addcmul_", triples);
  add("_foreach_addcdiv", "addcdiv", triples);
  add("_foreach_addcdiv_", "addcdiv_", triples);
  add("_foreach_neg", "neg", {alone});
  add("_foreach_neg_", "neg_", {alone});
  add("_foreach_abs", "abs", {alone});
  add("_foreach_abs_", "abs_", {alone});
  add("_foreach_sqrt", "sqrt", {alone});
  add("_foreach_sqrt_", "sqrt_", {alone});
  add("_foreach_zero_", "zero_", {alone});
  add("_foreach_copy_", "copy_", {{"default", "self src non_blocking"}});
  return rows;
}

}  // namespace strain::compiler
