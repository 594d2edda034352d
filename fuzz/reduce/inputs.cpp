// Passes that make inputs ordinary: in their layout, their dtype and their values.
#include <algorithm>
#include <cmath>

#include "fuzz/reduce/cleanup.h"
#include "fuzz/reduce/passes.h"
#include "graph/edits.h"

namespace strain::reduce {
namespace {

using Change = std::function<void(Graph&, TensorSpec&)>;

/// Edits that change every tensor at once, and then each alone.
void add_changes(Edits& edits, const Graph& graph, const Change& change) {
  int count = 0;
  Graph copy = graph;
  for_each_tensor(copy, [&](TensorSpec&) { ++count; });
  for (int only = -1; only < count; ++only) {
    edits.emplace_back([=](Graph& g) {
      int next = 0;
      for_each_tensor(g, [&](TensorSpec& tensor) {
        if (next++ == only || only < 0) change(g, tensor);
      });
      return true;
    });
  }
}

void convert(Graph& graph, TensorSpec& tensor, DType dtype) {
  if (tensor.dtype == dtype) return;
  const Buffer old = listed_elements(graph, tensor);
  const int64_t count = std::ssize(old) / size_of(tensor.dtype);
  Bytes converted(count * size_of(dtype));
  for (int64_t i = 0; i < count; ++i) {
    store_element(dtype, &converted[i * size_of(dtype)],
                  load_element(part_of(tensor.dtype), &old[i * size_of(tensor.dtype)]));
  }
  if (!is_inexact(tensor.dtype)) tensor.step = 1;
  tensor.dtype = dtype;
  if (count > 0) set_elements(graph, tensor, std::move(converted));
}

/// Replaces listed values with drawn ones between the same bounds.
void draw_instead(Graph& graph, TensorSpec& tensor) {
  const Buffer elements = listed_elements(graph, tensor);
  if (elements.empty()) return;
  double low = std::numeric_limits<double>::max();
  double high = -low;
  for (size_t at = 0; at < elements.size(); at += size_of(part_of(tensor.dtype))) {
    const double value = as_double(load_element(part_of(tensor.dtype), &elements[at]));
    if (!(std::fabs(value) < 0x1p53)) continue;
    low = std::min(low, value);
    high = std::max(high, value);
  }
  tensor.values.clear();
  tensor.recording.clear();
  if (low > high) return;
  const auto bound = [&](double value) {
    return is_inexact(tensor.dtype) ? Argument{value} : Argument{static_cast<int64_t>(value)};
  };
  tensor.range = {bound(std::floor(low * 8) / 8), bound(std::ceil(high * 8) / 8)};
}

}  // namespace

Edits simplify_inputs(const Graph& graph, const Context&) {
  Edits edits = {[](Graph& g) {
    parameters_to_inputs(g);
    return true;
  }};
  add_changes(edits, graph, [](Graph&, TensorSpec& tensor) { tensor.grad = false; });
  add_changes(edits, graph, [](Graph&, TensorSpec& tensor) { tensor.storage.clear(); });
  add_changes(edits, graph, [](Graph&, TensorSpec& tensor) { tensor.strides.reset(); });
  add_changes(edits, graph, [](Graph&, TensorSpec& tensor) { tensor.offset = 0; });
  add_changes(edits, graph, [](Graph&, TensorSpec& tensor) {
    tensor.offset = std::min<int64_t>(tensor.offset, 1);
  });
  return edits;
}

/// Leaves the calls differing only in what the failure needs.
Edits equalize_calls(const Graph& graph, const Context&) {
  Edits edits;
  const auto copying = [](const std::function<bool(size_t, const CallArgument&)>& is_chosen) {
    return [=](Graph& g) {
      for (size_t position = 0; position < g.inputs.size(); ++position) {
        const CallArgument last = g.calls.back().arguments[position];
        if (!is_chosen(position, last)) continue;
        for (Call& call : g.calls) call.arguments[position] = last;
      }
      return true;
    };
  };
  if (graph.calls.size() < 2) return edits;
  edits.emplace_back(copying([](size_t, const CallArgument& argument) {
    return std::holds_alternative<TensorSpec>(argument);
  }));
  for (size_t only = 0; only < graph.inputs.size(); ++only)
    edits.emplace_back(
        copying([=](size_t position, const CallArgument&) { return position == only; }));
  return edits;
}

Edits simplify_dtypes(const Graph& graph, const Context&) {
  Edits edits;
  for (const DType dtype : all_dtypes) {
    edits.emplace_back([=](Graph& g) {
      for_each_tensor(g, [&](TensorSpec& tensor) {
        if (tensor.dtype == dtype) convert(g, tensor, DType::F32);
      });
      return true;
    });
  }
  add_changes(edits, graph, [](Graph& g, TensorSpec& tensor) { convert(g, tensor, DType::F32); });
  return edits;
}

Edits simplify_values(const Graph& graph, const Context&) {
  Edits edits;
  add_changes(edits, graph, [](Graph&, TensorSpec& tensor) {
    tensor.values.clear();
    tensor.recording.clear();
    tensor.range.clear();
    tensor.step.reset();
    tensor.edges = false;
  });
  add_changes(edits, graph, draw_instead);
  add_changes(edits, graph, [](Graph&, TensorSpec& tensor) { tensor.edges = false; });
  add_changes(edits, graph, [](Graph&, TensorSpec& tensor) { tensor.range.clear(); });
  return edits;
}

}  // namespace strain::reduce
