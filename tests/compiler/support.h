// Runs graph text in the compiler. There is no reference here, so every overload is spelled out.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compiler/options.h"
#include "graph/outcome.h"

namespace strain::compiler {

using Elements = std::vector<double>;

/// Options that choose the interpreter.
Options interpreted();

/// `options` with the planted fault of that name.
Options with_fault(std::string_view name, Options options = interpreted());

Outcome outcome_of(std::string_view graph, const Options& options = interpreted());

/// The results of the calls. Fails the test unless they finish, and are the very same from the
/// interpreter with and without the optional passes and from both of LLVM's paths.
std::vector<CallResult> results_of(std::string_view graph);

/// The text of a stage, for each version that the calls compile.
std::vector<std::string> stage_of(std::string_view graph, std::string_view stage);

const TensorView& output_view(const CallResult& result, size_t output);

/// In row-major order.
Elements output_elements(const CallResult& result, size_t output);
Elements input_elements(const CallResult& result, size_t input);

int occurrences(std::string_view text, std::string_view part);

}  // namespace strain::compiler
