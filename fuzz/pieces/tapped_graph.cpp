#include "fuzz/pieces/tapped_graph.h"

#include <algorithm>

#include "fuzz/reduce/cleanup.h"
#include "graph/edits.h"
#include "graph/walk.h"

namespace strain {
namespace {

/// The storage of a piece's input starts at most this many elements before it.
constexpr int64_t offset_period = 64;

TensorSpec spec_like(const TensorView& view) {
  TensorSpec spec{view.dtype, view.shape};
  if (view.strides != contiguous_strides(view.shape)) spec.strides = view.strides;
  spec.offset = view.offset % offset_period;
  return spec;
}

TensorSpec zeros_like(const TensorView& view) {
  TensorSpec spec = spec_like(view);
  spec.offset = 0;
  if (view.extent() - view.offset != element_count(view.shape) || overlaps_itself(view))
    spec.strides.reset();
  spec.range = {{int64_t{0}}, {int64_t{0}}};
  spec.grad = true;
  return spec;
}

/// A value of a call's result, on a storage of its own in `storages`.
Value copy_of(const Value& value, const CallResult& result, std::vector<Buffer>& storages) {
  const auto* given = std::get_if<TensorView>(&value);
  if (given == nullptr) return value;
  TensorView view = *given;
  view.storage = static_cast<int>(storages.size());
  storages.push_back(result.storages[given->storage]);
  return view;
}

Value gradient_at(const CallResult& result, std::optional<size_t> position) {
  return position && *position < result.gradients.size() ? result.gradients[*position] : Value();
}

Argument as_argument(const Value& value) {
  if (const auto* flag = std::get_if<bool>(&value)) return {*flag};
  if (const auto* integer = std::get_if<int64_t>(&value)) return {*integer};
  if (const auto* real = std::get_if<double>(&value)) return {*real};
  return {};
}

/// The elements of a parameter or an input, when that call began.
Buffer first_elements(size_t position, size_t call, const Inputs& inputs, const Outcome& outcome) {
  const size_t parameters = inputs.parameters.values.size();
  if (position < parameters && call > 0) {
    const CallResult& before = outcome.calls[call - 1];
    const auto& view = std::get<TensorView>(before.inputs[position]);
    return packed_elements(view, before.storages[view.storage]);
  }
  const Frame& frame = position < parameters ? inputs.parameters : inputs.calls[call];
  const Value* value = &frame.values[position < parameters ? position : position - parameters];
  if (const auto* same = std::get_if<SameAs>(value)) value = &frame.values[same->position];
  const auto& view = std::get<TensorView>(*value);
  return packed_elements(view, frame.storages[view.storage]);
}

std::vector<std::string> inputs_of(const Graph& graph) {
  std::vector<std::string> names;
  std::ranges::transform(graph.parameters, std::back_inserter(names), &Parameter::name);
  names.insert(names.end(), graph.inputs.begin(), graph.inputs.end());
  return names;
}

}  // namespace

class TappedGraph::Builder {
 public:
  Builder(const Anatomy& anatomy, Graph& graph, bool with_gradients)
      : anatomy_(anatomy), graph_(graph), with_gradients_(with_gradients) {
    const std::vector<std::string> inputs = inputs_of(graph);
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (carries_gradient(inputs[i])) taps_[inputs[i]].gradient = i;
    }
    for (const Statement& statement : graph.statements)
      taken_.insert(statement.results.begin(), statement.results.end());
    taken_.insert(inputs.begin(), inputs.end());
    graph_.statements.clear();
    graph_.outputs.clear();
    if (!with_gradients) set_keyword(graph_.options, "backward", {false});
  }

  Boundary add_piece(size_t begin, size_t end) {
    Boundary boundary;
    const std::vector<std::string> operands = anatomy_.operands_of(begin, end);
    for (const std::string& name : operands) boundary.operands[name] = taps_[name];
    for (size_t i = begin; i < end; ++i) {
      Statement& statement = graph_.statements.emplace_back(anatomy_.graph().statements[i]);
      for_each_use(statement, [&](Name& name) { name.text = current(name.text); });
    }
    std::vector<std::string> results = anatomy_.results_of(begin, end);
    for (const std::string& name : results) tap_value(name, end);
    // A gradient that later pieces add to passes through this one.
    for (const std::string& name : operands) {
      if (carries_gradient(name) && anatomy_.is_live_at(name, end) &&
          std::ranges::count(results, name) == 0)
        results.push_back(name);
    }
    for (const std::string& name : results) {
      if (carries_gradient(name)) tap_gradient(name);
      boundary.results.emplace_back(name, taps_[name]);
    }
    return boundary;
  }

  /// The backward pass starts from these.
  void return_outputs() {
    for (const Argument& output : anatomy_.graph().outputs) {
      const std::string& name = output.get_if<Name>()->text;
      if (carries_gradient(name)) graph_.outputs.push_back(variable(current(name)));
    }
  }

 private:
  bool carries_gradient(const std::string& name) const {
    return with_gradients_ && anatomy_.has_gradient(name);
  }

  std::string current(const std::string& name) const {
    const auto found = renamed_.find(name);
    return found == renamed_.end() ? name : found->second;
  }

  std::string fresh_name(const std::string& like) {
    std::string name = like + "_at_cut";
    while (!taken_.insert(name).second) name = like + "_at_cut" + std::to_string(taken_.size());
    return name;
  }

  std::string define(const std::string& like, const char* op, const char* overload,
                     std::vector<Argument> arguments) {
    graph_.statements.push_back({{fresh_name(like)}, op, overload, std::move(arguments)});
    return graph_.statements.back().results.front();
  }

  void tap_value(const std::string& name, size_t cut) {
    std::string shown = current(name);
    if (carries_gradient(name)) shown = define(name, "detach", "default", {variable(shown)});
    if (anatomy_.is_written_in(name, cut, anatomy_.graph().statements.size()))
      shown = define(name, "clone", "default", {variable(shown)});
    taps_[name].value = graph_.outputs.size();
    graph_.outputs.push_back(variable(shown));
  }

  void tap_gradient(const std::string& name) {
    taps_[name].gradient = graph_.parameters.size() + graph_.inputs.size();
    graph_.inputs.push_back(fresh_name(name));
    for (size_t call = 0; call < graph_.calls.size(); ++call)
      graph_.calls[call].arguments.emplace_back(
          zeros_like(std::get<TensorView>(anatomy_.value(call, name))));
    renamed_[name] =
        define(name, "add", "Tensor", {variable(current(name)), variable(graph_.inputs.back())});
  }

  const Anatomy& anatomy_;
  Graph& graph_;
  bool with_gradients_;
  std::map<std::string, Tap> taps_;
  std::map<std::string, std::string> renamed_;
  std::set<std::string> taken_;
};

TappedGraph::TappedGraph(const Anatomy& anatomy, Cuts cuts, bool with_gradients)
    : anatomy_(anatomy), cuts_(std::move(cuts)), graph_(without_remarks(anatomy.graph())) {
  graph_.rate = anatomy.graph().rate;
  pin_seeds(graph_);
  Builder builder(anatomy, graph_, with_gradients);
  for (size_t i = 0; i + 1 < cuts_.size(); ++i)
    boundaries_.push_back(builder.add_piece(cuts_[i], cuts_[i + 1]));
  builder.return_outputs();
}

bool TappedGraph::fits(const Outcome& outcome) const {
  if (outcome.status != Outcome::Status::Finished || outcome.calls.size() != graph_.calls.size())
    return false;
  const std::vector<std::string> inputs = inputs_of(graph_);
  for (size_t call = 0; call < outcome.calls.size(); ++call) {
    const CallResult& result = outcome.calls[call];
    if (result.outputs.size() != graph_.outputs.size() || result.inputs.size() != inputs.size())
      return false;
    const auto is_like = [&](const Value& value, const std::string& name) {
      const auto& wanted = std::get<TensorView>(anatomy_.value(call, name));
      const auto* got = std::get_if<TensorView>(&value);
      return got != nullptr && got->shape == wanted.shape && got->dtype == wanted.dtype;
    };
    for (size_t i = 0; i < graph_.parameters.size(); ++i) {
      if (!is_like(result.inputs[i], inputs[i])) return false;
    }
    for (const Boundary& boundary : boundaries_) {
      for (const auto& [name, tap] : boundary.results) {
        const Value gradient = gradient_at(result, tap.gradient);
        if ((tap.value && !is_like(result.outputs[*tap.value], name)) ||
            (gradient != Value() && !is_like(gradient, name)))
          return false;
      }
    }
  }
  return true;
}

Piece TappedGraph::piece(size_t index, size_t call, const Inputs& inputs,
                         const Outcome& outcome) const {
  const Graph& whole = anatomy_.graph();
  const Boundary& boundary = boundaries_[index];
  const CallResult& observed = outcome.calls[call];
  const std::vector<std::string> first_names = inputs_of(whole);
  const size_t begin = cuts_[index];
  const size_t end = cuts_[index + 1];

  Graph graph{.options = graph_.options, .calls = {{}}};
  std::vector<std::string> computed;
  std::vector<Tap> parameter_taps;
  std::vector<Tap> argument_taps;
  std::map<std::string, Buffer> elements;
  for (const auto& [name, tap] : boundary.operands) {
    const Value& like = anatomy_.value(call, name);
    const size_t position = std::ranges::find(first_names, name) - first_names.begin();
    if (!std::holds_alternative<TensorView>(like)) {
      graph.inputs.push_back(name);
      graph.calls[0].arguments.emplace_back(as_argument(like));
      argument_taps.emplace_back();
      continue;
    }
    if (tap.value) {
      const auto& view = std::get<TensorView>(observed.outputs[*tap.value]);
      elements[name] = packed_elements(view, observed.storages[view.storage]);
    } else {
      elements[name] = first_elements(position, call, inputs, outcome);
    }
    TensorSpec spec = spec_like(std::get<TensorView>(like));
    spec.grad = tap.gradient.has_value();
    spec.seed = 0;
    reduce::set_elements(graph, spec, elements[name], name);
    if (!tap.value && position < whole.parameters.size() &&
        !anatomy_.is_written_in(name, begin, end)) {
      graph.parameters.push_back({name, whole.parameters[position].kind, spec});
      parameter_taps.push_back(tap);
      continue;
    }
    // A copy takes the write, which eager would refuse a leaf.
    const bool is_written = anatomy_.is_written_in(name, begin, end);
    graph.inputs.push_back(is_written ? name + "_before_write" : name);
    if (is_written)
      graph.statements.push_back({{name}, "clone", "default", {variable(graph.inputs.back())}});
    if (tap.value) computed.push_back(graph.inputs.back());
    graph.calls[0].arguments.emplace_back(spec);
    argument_taps.push_back(tap);
  }
  graph.statements.insert(graph.statements.end(),
                          whole.statements.begin() + static_cast<ptrdiff_t>(begin),
                          whole.statements.begin() + static_cast<ptrdiff_t>(end));

  Piece piece{{std::move(graph), {}}, {.promises = outcome.promises}};
  Inputs& given = piece.test.inputs = make_inputs(piece.test.graph);
  given.computed = std::move(computed);
  Promises& promises = piece.outcome.promises;
  promises.strides = promises.aliasing = promises.mutation = false;
  CallResult& result = piece.outcome.calls.emplace_back();
  for (const Frame* frame : {&given.parameters, &given.calls.front()}) {
    const CallResult as_given{frame->storages};
    for (const Value& value : frame->values)
      result.inputs.push_back(copy_of(value, as_given, result.storages));
  }
  for (const auto& [name, tap] : boundary.results) {
    piece.test.graph.outputs.push_back(variable(name));
    const auto& like = std::get<TensorView>(anatomy_.value(call, name));
    const CallResult passed{{elements[name]}};
    result.outputs.push_back(
        tap.value ? copy_of(observed.outputs[*tap.value], observed, result.storages)
                  : copy_of(TensorView{like.dtype, like.shape, contiguous_strides(like.shape)},
                            passed, result.storages));
    given.cotangents.values.push_back(
        copy_of(gradient_at(observed, tap.gradient), observed, given.cotangents.storages));
  }
  for (const std::vector<Tap>* taps : {&parameter_taps, &argument_taps}) {
    for (const Tap& tap : *taps)
      result.gradients.push_back(
          copy_of(gradient_at(observed, tap.gradient), observed, result.storages));
  }
  return piece;
}

}  // namespace strain
