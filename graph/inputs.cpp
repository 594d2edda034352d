#include "graph/inputs.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "graph/builtins.h"
#include "graph/random.h"

namespace strain {
namespace {

Number boundary_value(DType dtype, uint64_t choice) {
  if (is_floating(dtype)) {
    constexpr double inf = std::numeric_limits<double>::infinity();
    return std::array{0.0, -0.0, inf, -inf, std::numeric_limits<double>::quiet_NaN(), 1.0}[choice];
  }
  const int64_t low = lowest_integer(dtype);
  const int64_t high = highest_integer(dtype);
  return std::array<int64_t, 6>{low, high, 0, 1, low + 1, high - 1}[choice];
}

/// Maps 64 random bits to an element.
class Distribution {
 public:
  explicit Distribution(const TensorSpec& spec)
      : floating_(is_inexact(spec.dtype)), step_(spec.step.value_or(0)) {
    if (!spec.range.empty()) {
      low_ = as_double(*number_of(spec.range[0]));
      high_ = as_double(*number_of(spec.range[1]));
    }
    if (!floating_) {
      const auto bound = [&](size_t side, double value) {
        const auto* exact = spec.range.empty() ? nullptr : spec.range[side].get_if<int64_t>();
        return std::clamp(exact != nullptr ? *exact : static_cast<int64_t>(value),
                          lowest_integer(spec.dtype), highest_integer(spec.dtype));
      };
      set_integers(bound(0, low_), bound(1, high_));
    } else if (step_ > 0) {
      set_integers(static_cast<int64_t>(std::ceil(low_ / step_)),
                   static_cast<int64_t>(std::floor(high_ / step_)));
    }
  }

  Number operator()(uint64_t bits) const {
    if (floating_ && step_ == 0) {
      const double u = unit_interval(bits);
      return low_ * (1 - u) + high_ * u;
    }
    const auto integer = static_cast<int64_t>(first_ + (count_ == 0 ? bits : bits % count_));
    if (floating_) return step_ * static_cast<double>(integer);
    return integer;
  }

 private:
  void set_integers(int64_t first, int64_t last) {
    first_ = first;
    count_ = static_cast<uint64_t>(last) - first_ + 1;
  }

  bool floating_;
  double step_;
  double low_ = -4;
  double high_ = 4;
  uint64_t first_ = 0;
  uint64_t count_ = 0;  // Zero stands for 2^64.
};

void write_values(const TensorSpec& spec, const Graph& graph, Bytes& storage) {
  if (spec.values.empty() && spec.recording.empty()) return;
  const TensorView parts = parts_of(spec.view());
  const int64_t size = size_of(parts.dtype);
  const Buffer* recorded =
      spec.recording.empty() ? nullptr : &graph.recordings.at(spec.recording)->bytes;
  int64_t index = 0;
  for (int64_t position : element_positions(parts)) {
    std::byte* address = &storage[position * size];
    if (recorded != nullptr) {
      std::memcpy(address, &(*recorded)[index * size], size);
    } else {
      store_element(parts.dtype, address, *number_of(spec.values[index]));
    }
    ++index;
  }
}

void redraw_covered(const TensorSpec& spec, int64_t seed, Bytes& storage) {
  const int64_t size = size_of(spec.dtype);
  const Bytes drawn = draw_storage(spec, seed, spec.view().extent());
  for (int64_t position : element_positions(spec.view())) {
    std::memcpy(&storage[position * size], &drawn[position * size], size);
  }
}

/// Null unless the tensor's storage is nothing but a recording.
const Recording* whole_recording(const TensorSpec& spec, const Graph& graph) {
  const bool is_plain = spec.offset == 0 && spec.view().strides == contiguous_strides(spec.shape);
  return is_plain && !spec.recording.empty() ? graph.recordings.at(spec.recording).get() : nullptr;
}

/// `specs` is null at each position that holds no tensor; those values stay None.
Frame make_frame(const std::vector<const TensorSpec*>& specs, int call, const Graph& graph) {
  Frame frame;
  frame.values.resize(specs.size());
  std::vector<std::vector<int>> users;
  std::map<std::string, int> named;
  for (int position = 0; position < std::ssize(specs); ++position) {
    const TensorSpec* spec = specs[position];
    if (spec == nullptr) continue;
    TensorView view = spec->view();
    view.storage = static_cast<int>(users.size());
    if (!spec->storage.empty()) {
      view.storage = named.try_emplace(spec->storage, view.storage).first->second;
    }
    if (view.storage == std::ssize(users)) users.emplace_back();
    users[view.storage].push_back(position);
    frame.values[position] = std::move(view);
  }

  for (const std::vector<int>& positions : users) {
    int64_t elements = 0;
    for (int p : positions) {
      elements = std::max({elements, specs[p]->offset, specs[p]->view().extent()});
    }
    if (const Recording* whole = whole_recording(*specs[positions.front()], graph);
        whole != nullptr && positions.size() == 1) {
      frame.storages.push_back(whole->bytes);
      continue;
    }
    Bytes storage;
    for (int p : positions) {
      const TensorSpec& spec = *specs[p];
      const int64_t seed = spec.seed.value_or(default_seed(call, p));
      if (p == positions.front()) {
        storage = draw_storage(spec, seed, elements);
      } else if (spec.seed || !spec.range.empty() || spec.step || spec.edges) {
        redraw_covered(spec, seed, storage);
      }
    }
    for (int p : positions) write_values(*specs[p], graph, storage);
    frame.storages.emplace_back(std::move(storage));
  }
  return frame;
}

Value value_of(const Argument& argument, const Graph& graph, const Frame& frame) {
  if (const auto* name = argument.get_if<Name>()) {
    const auto position = std::ranges::find(graph.inputs, name->text) - graph.inputs.begin();
    const auto* again = std::get_if<SameAs>(&frame.values[position]);
    return again != nullptr ? *again : SameAs{static_cast<int>(position)};
  }
  const std::optional<Number> number = number_of(argument);
  if (!number) return None{};
  return std::visit([](auto value) { return Value{value}; }, *number);
}

}  // namespace

int64_t default_seed(int call, int position) { return 1000 * int64_t{call + 1} + position; }

Bytes draw_storage(const TensorSpec& spec, int64_t seed, int64_t elements) {
  const Distribution distribution(spec);
  const DType part = part_of(spec.dtype);
  const int64_t size = size_of(part);
  Bytes storage(elements * size_of(spec.dtype));
  for (int64_t position = 0; position < elements * parts_in(spec.dtype); ++position) {
    const uint64_t bits = splitmix(seed, position);
    const uint64_t edge = spec.edges ? splitmix(bits, 0) : 1;
    store_element(part, &storage[position * size],
                  edge % 8 == 0 ? boundary_value(part, (edge >> 8) % 6) : distribution(bits));
  }
  return storage;
}

Inputs make_inputs(const Graph& graph) {
  Inputs inputs;
  std::vector<const TensorSpec*> specs;
  specs.reserve(graph.parameters.size());
  for (const Parameter& parameter : graph.parameters) specs.push_back(&parameter.tensor);
  inputs.parameters = make_frame(specs, -1, graph);

  for (const Call& call : graph.calls) {
    specs.clear();
    for (const CallArgument& argument : call.arguments) {
      specs.push_back(std::get_if<TensorSpec>(&argument));
    }
    Frame frame = make_frame(specs, static_cast<int>(inputs.calls.size()), graph);
    for (size_t position = 0; position < specs.size(); ++position) {
      if (specs[position] != nullptr) continue;
      frame.values[position] = value_of(std::get<Argument>(call.arguments[position]), graph, frame);
    }
    inputs.calls.push_back(std::move(frame));
  }
  return inputs;
}

bool runs_backward(const Graph& graph, size_t call) {
  if (!option_flag(graph, "backward", true)) return false;
  const auto wants_gradient = [](const CallArgument& argument) {
    const auto* tensor = std::get_if<TensorSpec>(&argument);
    return tensor != nullptr && tensor->grad;
  };
  return std::ranges::any_of(graph.calls[call].arguments, wants_gradient) ||
         std::ranges::any_of(graph.parameters, [](const Parameter& p) { return p.tensor.grad; });
}

}  // namespace strain
