#include "graph/verifier.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "graph/builtins.h"
#include "graph/verdict.h"

namespace strain {
namespace {

void require(bool holds, const std::string& cause, Location location) {
  if (!holds) throw InputError(cause, location);
}

/// The bytes that the tensor stands for, in floating point so that nothing overflows.
double verify_layout(const TensorSpec& tensor) {
  const Location at = tensor.location;
  const auto negative = [](int64_t n) { return n < 0; };
  require(tensor.shape.size() <= max_rank, "a tensor has too many dimensions", at);
  require(std::ranges::none_of(tensor.shape, negative), "a size is negative", at);
  require(tensor.offset >= 0, "the offset is negative", at);
  if (tensor.strides) {
    require(
        tensor.strides->size() == tensor.shape.size(),
        fmt::format("{} strides for {} dimensions", tensor.strides->size(), tensor.shape.size()),
        at);
    require(std::ranges::none_of(*tensor.strides, negative), "a stride is negative", at);
  }
  double elements = 1;
  double span = 1;
  for (size_t d = 0; d < tensor.shape.size(); ++d) {
    const auto size = static_cast<double>(std::max<int64_t>(tensor.shape[d], 1));
    elements *= size;
    if (tensor.strides) span += (size - 1) * static_cast<double>((*tensor.strides)[d]);
  }
  return (std::max(elements, span) + static_cast<double>(tensor.offset)) *
         static_cast<double>(size_of(tensor.dtype));
}

void verify_drawing(const TensorSpec& tensor) {
  const Location at = tensor.location;
  double low = -4;
  double high = 4;
  if (!tensor.range.empty()) {
    // An integer range may be wider than its dtype, and is cut to it.
    const DType widest = is_inexact(tensor.dtype) ? DType::F64 : DType::I64;
    low = as_double(element_of(tensor.range[0], widest));
    high = as_double(element_of(tensor.range[1], widest));
    require(std::isfinite(low) && std::isfinite(high), "a range must be finite", at);
    require(low <= high, "the range's low end is above its high end", at);
  }
  if (tensor.step) {
    const double step = *tensor.step;
    require(is_inexact(tensor.dtype), "only floating tensors take a step", at);
    require(step > 0 && std::isfinite(step), "the step must be positive", at);
    require(std::max(-low, high) / step < 0x1p53, "the step is too small for the range", at);
    require(std::ceil(low / step) <= std::floor(high / step),
            "no multiple of the step lies in the range", at);
  }
}

void verify_values(const TensorSpec& tensor) {
  if (tensor.values.empty()) return;
  const int64_t count = element_count(tensor.shape);
  require(std::ssize(tensor.values) == count * parts_in(tensor.dtype),
          fmt::format("{} values for {} elements{}", tensor.values.size(), count,
                      is_complex(tensor.dtype) ? " of two parts" : ""),
          tensor.location);
  for (const Argument& value : tensor.values) element_of(value, tensor.dtype);
}

void verify_options(const Graph& graph) {
  for (const auto& [name, value] : graph.options) {
    const Location at = value.location;
    require(!value.is<Name>(), "an option's value is a literal", at);
    const std::optional<DType> autocast = callers_autocast(graph);
    if (name == "autocast") require(autocast && is_half(*autocast), "autocast is f16 or bf16", at);
    if (name == "seed" || name == "spelling") {
      const auto* seed = value.get_if<int64_t>();
      require(seed != nullptr && *seed >= 0 && *seed <= INT32_MAX,
              name + " is a whole number from 0 to 2147483647", at);
    }
    if (name == "refused") {
      require(value.is<bool>(), "refused is True or False", at);
      require(!is_refused(graph) || graph.calls.size() == 1, "a refused graph has one call", at);
    }
  }
}

void verify_expectation(const Expectation& expectation) {
  require(!expectation.verdicts.empty(), "expect needs a verdict", expectation.location);
  for (const std::string& verdict : expectation.verdicts) {
    require(kind_named(verdict) || (status_named(verdict) && verdict != "finding"),
            fmt::format("'{}' is not agree, undecided, unsupported or a kind of finding", verdict),
            expectation.location);
  }
}

class Verifier {
 public:
  explicit Verifier(const Graph& graph) : graph_(graph) {}

  void run() {
    verify_options(graph_);
    for (const Parameter& parameter : graph_.parameters) {
      define(parameter.name, parameter.tensor.location);
      verify_tensor(parameter.tensor);
    }
    for (const std::string& input : graph_.inputs) define(input, graph_.location);
    for (const Statement& statement : graph_.statements) verify_statement(statement);
    for (const Argument& output : graph_.outputs) {
      require(output.is<Name>(), "return takes names", output.location);
      use(*output.get_if<Name>(), output.location);
    }
    require(!graph_.calls.empty(), "the graph is never called; add a call(...)", graph_.location);
    for (const Call& call : graph_.calls) verify_call(call);
    for (const Expectation& expectation : graph_.expectations) verify_expectation(expectation);
  }

 private:
  void define(const std::string& name, Location at) {
    if (!assigned_.insert(name).second) {
      throw InputError(fmt::format("'{}' is assigned twice", name), at);
    }
    visible_.insert(name);
  }

  void use(const Name& name, Location at) const {
    if (visible_.contains(name.text)) return;
    throw InputError(fmt::format("'{}' is not defined{}", name.text,
                                 assigned_.contains(name.text) ? " here" : ""),
                     at);
  }

  void verify_statement(const Statement& statement) {
    for (const Statement& context : statement.contexts) verify_builtin(context, true);
    const auto use_names = [&](const Argument& argument, const auto& again) -> void {
      if (const auto* name = argument.get_if<Name>()) use(*name, argument.location);
      if (const auto* list = argument.get_if<Argument::List>()) {
        for (const Argument& item : *list) again(item, again);
      }
    };
    for (const Argument& argument : statement.arguments) use_names(argument, use_names);
    for (const Keyword& keyword : statement.keywords) use_names(keyword.value, use_names);
    verify_builtin(statement, false);
    for (const Block& block : statement.blocks) verify_block(block, statement);
    define_all(statement.results, statement.location);
  }

  void define_all(const std::vector<std::string>& names, Location at) {
    for (const std::string& name : names) {
      if (name != unused_result) define(name, at);
    }
  }

  void verify_block(const Block& block, const Statement& owner) {
    std::unordered_set<std::string> hidden;
    const bool is_closed = find_builtin(owner)->is_closed;
    if (is_closed) hidden.swap(visible_);
    require(std::ranges::count(block.parameters, unused_result) == 0, "a parameter needs a name",
            owner.location);
    define_all(block.parameters, owner.location);
    for (const Statement& statement : block.statements) verify_statement(statement);
    for (const Argument& result : block.results) {
      require(result.is<Name>() || result.is<None>(), "return takes names", result.location);
      if (const auto* name = result.get_if<Name>()) use(*name, result.location);
    }
    for (const std::string& name : block.parameters) visible_.erase(name);
    for (const Statement& statement : block.statements) {
      for (const std::string& name : statement.results) visible_.erase(name);
    }
    if (is_closed) hidden.swap(visible_);
  }

  void verify_call(const Call& call) {
    require(call.arguments.size() == graph_.inputs.size(),
            fmt::format("the graph takes {} arguments, and this call gives {}",
                        graph_.inputs.size(), call.arguments.size()),
            call.location);
    storage_dtypes_.clear();
    std::unordered_set<std::string> tensors;
    for (size_t position = 0; position < call.arguments.size(); ++position) {
      const auto* other = std::get_if<Argument>(&call.arguments[position]);
      if (other == nullptr) {
        verify_tensor(std::get<TensorSpec>(call.arguments[position]));
      } else if (const auto* name = other->get_if<Name>()) {
        require(tensors.contains(name->text),
                fmt::format("'{}' is not an earlier tensor of this call", name->text),
                other->location);
      } else {
        require(other->is<None>() || number_of(*other),
                "a call's argument is a tensor, a number or None", other->location);
        continue;
      }
      tensors.insert(graph_.inputs[position]);
    }
  }

  void verify_tensor(const TensorSpec& tensor) {
    const Location at = tensor.location;
    bytes_ += verify_layout(tensor);
    require(bytes_ <= max_input_bytes, "the inputs take more than 8 GiB", at);
    verify_drawing(tensor);
    verify_values(tensor);
    require(!tensor.grad || is_inexact(tensor.dtype), "only floating tensors have gradients", at);
    require(tensor.recording.empty() || !graph_.recordings_file.empty(),
            "a recording is named, but no recordings(...) file", at);
    if (!tensor.storage.empty()) {
      const DType first = storage_dtypes_.try_emplace(tensor.storage, tensor.dtype).first->second;
      require(first == tensor.dtype,
              fmt::format("storage \"{}\" already holds {}", tensor.storage, name_of(first)), at);
    }
  }

  const Graph& graph_;
  std::unordered_set<std::string> assigned_;
  std::unordered_set<std::string> visible_;
  std::map<std::string, DType> storage_dtypes_;
  double bytes_ = 0;
};

}  // namespace

void verify(const Graph& graph) { Verifier(graph).run(); }

}  // namespace strain
