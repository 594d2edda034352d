#include "targets/native/run_test.h"

#include <algorithm>
#include <cstring>

#include "compiler/function.h"

namespace strain::native {
namespace {

using compiler::Allocation;
using Status = Outcome::Status;

/// They differ in every bit that a bool, a sign or an exponent could take from them.
constexpr std::byte first_fill{0x00};
constexpr std::byte second_fill{0xff};

constexpr int max_threads = 256;

void apply_graph_options(const Graph& graph, compiler::Options& options) {
  options.dynamic = option_flag(graph, "dynamic", options.dynamic);
  if (option_flag(graph, "as_if_large", false)) options.thresholds = compiler::Thresholds::least();
  for (const std::string& pass : compiler::optional_passes(options)) {
    if (!option_flag(graph, option_of_pass(pass), true)) options.disabled_passes.push_back(pass);
  }
  if (const Argument* threads = find_keyword(graph.options, "threads")) {
    // Our code does not depend on the count, so of two only the one for the calls matters.
    const auto* both = threads->get_if<Argument::List>();
    for (const Argument& given :
         both != nullptr && both->size() == 2 ? *both : Argument::List{*threads}) {
      const auto* count = given.get_if<int64_t>();
      if (count == nullptr || *count < 1 || *count > max_threads)
        throw InputError("threads must be from 1 to " + std::to_string(max_threads) +
                             ", or a list of two such counts",
                         threads->location);
      options.threads = static_cast<int>(*count);
    }
  }
  if (const Argument* seed = find_keyword(graph.options, "thread_seed")) {
    if (!seed->is<int64_t>()) throw InputError("thread_seed must be an integer", seed->location);
    options.thread_seed = *seed->get_if<int64_t>();
  }
  const Argument* level = find_keyword(graph.options, "opt_level");
  if (level == nullptr) return;
  const auto* number = level->get_if<int64_t>();
  if (number == nullptr || (*number != 0 && *number != 2)) {
    throw InputError("opt_level must be 0 or 2", level->location);
  }
  options.optimize = *number == 2;
}

/// Adds a frame's storages and values to those of the frames before it.
void append_frame(const Frame& frame, std::vector<Allocation>& storages,
                  std::vector<Value>& values) {
  const auto first_storage = static_cast<int>(storages.size());
  const auto first_value = static_cast<int>(values.size());
  for (const Bytes& bytes : frame.storages) {
    std::ranges::copy(bytes, storages.emplace_back(bytes.size()).bytes().data());
  }
  for (Value value : frame.values) {
    if (auto* view = std::get_if<TensorView>(&value)) view->storage += first_storage;
    if (auto* same = std::get_if<SameAs>(&value)) same->position += first_value;
    values.push_back(std::move(value));
  }
}

using Storages = std::vector<std::span<std::byte>>;

/// `call` returns the arguments as it has left them.
void for_each_call(
    const Inputs& inputs,
    const std::function<std::vector<Value>(std::span<const Value>, Storages)>& call) {
  std::vector<Allocation> storages;
  std::vector<Value> arguments;
  append_frame(inputs.parameters, storages, arguments);
  for (const Frame& frame : inputs.calls) {
    append_frame(frame, storages, arguments);
    Storages spans(storages.size());
    std::ranges::transform(storages, spans.begin(), &Allocation::bytes);
    arguments = call(arguments, std::move(spans));

    // The parameters persist, with any change to their layouts.
    storages.erase(storages.begin() + std::ssize(inputs.parameters.storages), storages.end());
    arguments.erase(arguments.begin() + std::ssize(inputs.parameters.values), arguments.end());
  }
}

std::vector<CallResult> make_calls(
    compiler::Function& function, const Inputs& inputs, std::byte fill,
    const std::function<void(const compiler::Returned&)>& after_call) {
  std::vector<CallResult> results;
  for_each_call(inputs, [&](std::span<const Value> arguments, Storages storages) {
    compiler::Returned returned = function.call(arguments, storages, fill);
    after_call(returned);

    CallResult& result = results.emplace_back();
    for (const Allocation& made : returned.storages) storages.push_back(made.bytes());
    for (const std::span<std::byte>& bytes : storages) {
      result.storages.emplace_back(Bytes(bytes.data(), bytes.data() + bytes.size()));
    }
    result.inputs = std::move(returned.arguments);
    result.outputs = std::move(returned.outputs);
    return result.inputs;
  });
  return results;
}

Outcome run_twice(compiler::Function& function, const Inputs& inputs) {
  bool must_repeat = true;
  const std::function note = [&](const compiler::Returned& returned) {
    must_repeat &= returned.is_repeatable;
  };
  Outcome outcome;
  outcome.calls = make_calls(function, inputs, first_fill, note);

  // Everything is compiled by now, so the second round must leave the heap as it finds it.
  const size_t heap_before = compiler::heap_bytes();
  const bool repeats =
      std::ranges::equal(make_calls(function, inputs, second_fill, note), outcome.calls, {},
                         &CallResult::storages, &CallResult::storages);
  const bool has_leaked = compiler::heap_bytes() > heap_before;
  if (must_repeat && !repeats) return {Status::Memory, "results depend on uninitialized memory"};
  if (has_leaked) return {Status::Memory, "a call leaks memory"};
  return outcome;
}

/// What follows the first line varies from graph to graph, so it is no part of the message.
Outcome failure(Status status, const std::string& text) {
  const size_t end = text.find('\n');
  return {status, text.substr(0, end), end == std::string::npos ? "" : text + "\n"};
}

Outcome observe(const Graph& graph, compiler::Options options,
                const std::function<Outcome(compiler::Function&)>& run) {
  apply_graph_options(graph, options);
  for (size_t call = 0; call < graph.calls.size(); ++call) {
    if (runs_backward(graph, call)) return {Status::Unsupported, "a backward pass"};
  }
  try {
    compiler::Function function(graph, std::move(options));
    return run(function);
  } catch (const compiler::Unsupported& limitation) {
    return {Status::Unsupported, limitation.what()};
  } catch (const compiler::BoundsError& error) {
    return failure(Status::Memory, error.what());
  } catch (const compiler::DeviceLost&) {
    throw;
  } catch (const EnvironmentError&) {
    throw;
  } catch (const std::exception& error) {
    return failure(Status::Error, error.what());
  }
}

}  // namespace

std::string option_of_pass(std::string pass) {
  std::ranges::replace(pass, '-', '_');
  return pass;
}

Outcome run_test(const Graph& graph, const Inputs& inputs, compiler::Options options) {
  return observe(graph, std::move(options),
                 [&](compiler::Function& function) { return run_twice(function, inputs); });
}

Outcome run_once(const Graph& graph, const Inputs& inputs, compiler::Options options,
                 const std::function<void()>& after_call) {
  return observe(graph, std::move(options), [&](compiler::Function& function) {
    return Outcome{.calls =
                       make_calls(function, inputs, first_fill, [&](const compiler::Returned&) {
                         if (after_call) after_call();
                       })};
  });
}

Outcome compile_calls(const Graph& graph, const Inputs& inputs, compiler::Options options) {
  return observe(graph, std::move(options), [&](compiler::Function& function) {
    for_each_call(inputs, [&](std::span<const Value> arguments, const Storages& storages) {
      return function.prepare(arguments, storages);
    });
    return Outcome{};
  });
}

}  // namespace strain::native
