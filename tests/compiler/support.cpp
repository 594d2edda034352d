#include "tests/compiler/support.h"

#include <gtest/gtest.h>

#include "compiler/faults/faults.h"
#include "compiler/function.h"
#include "graph/parser.h"
#include "targets/native/run_test.h"

/// The leak checker needs ptrace, which containers often refuse. Each test has its own leak check.
extern "C" const char* __asan_default_options() { return "detect_leaks=0"; }

namespace strain::compiler {
namespace {

Elements elements_of(const CallResult& result, const Value& value) {
  const auto& view = std::get<TensorView>(value);
  Elements elements;
  for (int64_t position : element_positions(view)) {
    const std::byte& first =
        result.storages.at(view.storage).bytes().at(position * size_of(view.dtype));
    elements.push_back(as_double(load_element(view.dtype, &first)));
  }
  return elements;
}

/// As text, in which one NaN equals another and the two zeros differ.
std::string summary_of(const Outcome& outcome) {
  std::string text = outcome.message;
  for (const CallResult& result : outcome.calls) {
    for (const auto* values : {&result.inputs, &result.outputs}) {
      for (const Value& value : *values) {
        const auto* view = std::get_if<TensorView>(&value);
        if (view == nullptr) continue;
        text += "\n" + testing::PrintToString(view->strides);
        for (double element : elements_of(result, value)) {
          text += element != element ? " nan" : " " + std::to_string(element);
        }
      }
    }
  }
  return text;
}

}  // namespace

Options interpreted() { return {.backend = Backend::Interpreter}; }

Options with_fault(std::string_view name, Options options) {
  for (const ExtraPass& fault : faults()) {
    if (fault.pass.name == name) options.extra_passes.push_back(fault);
  }
  return options;
}

Outcome outcome_of(std::string_view graph, const Options& options) {
  const Graph parsed = parse_graph(graph);
  return native::run_test(parsed, make_inputs(parsed), options);
}

std::vector<CallResult> results_of(std::string_view graph) {
  Outcome outcome = outcome_of(graph);
  EXPECT_EQ(outcome.status, Outcome::Status::Finished) << outcome.message;
  Options bare = interpreted();
  bare.disabled_passes = optional_passes(bare);
  const std::string expected = summary_of(outcome);
  EXPECT_EQ(summary_of(outcome_of(graph, bare)), expected) << "without the optional passes";
  EXPECT_EQ(summary_of(outcome_of(graph, {})), expected) << "on LLVM's quick path";
  EXPECT_EQ(summary_of(outcome_of(graph, {.optimize = true})), expected) << "optimized";
  return std::move(outcome.calls);
}

std::vector<std::string> stage_of(std::string_view graph, std::string_view stage) {
  std::vector<std::string> versions;
  Options options;
  options.observer = [&](std::string_view name, const std::function<std::string()>& text) {
    if (name == stage) versions.push_back(text());
  };
  const Outcome outcome = outcome_of(graph, options);
  EXPECT_EQ(outcome.status, Outcome::Status::Finished) << outcome.message;
  return versions;
}

const TensorView& output_view(const CallResult& result, size_t output) {
  return std::get<TensorView>(result.outputs.at(output));
}

Elements output_elements(const CallResult& result, size_t output) {
  return elements_of(result, result.outputs.at(output));
}

Elements input_elements(const CallResult& result, size_t input) {
  return elements_of(result, result.inputs.at(input));
}

int occurrences(std::string_view text, std::string_view part) {
  int count = 0;
  for (size_t at = text.find(part); at != text.npos; at = text.find(part, at + 1)) ++count;
  return count;
}

}  // namespace strain::compiler
