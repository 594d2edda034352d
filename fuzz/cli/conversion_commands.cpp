// import, export and compile: the commands that turn a graph into something else, or the reverse.
#include <fmt/format.h>

#include "fuzz/cli/io.h"
#include "fuzz/minimize.h"
#include "graph/files.h"
#include "reports/json.h"

namespace strain::cli {

int import_script(const Arguments& arguments) {
  refuse_to_overwrite_input(arguments);
  import_into(arguments, arguments.out);
  const Graph graph = load_graph(arguments.out);
  Checker checker(arguments.target());
  const int operators = operator_count(prepare_file(checker, graph, arguments.out).graph);
  print_result(arguments,
               {{"graph", arguments.out}, {"operators", operators}, {"calls", graph.calls.size()}},
               fmt::format("wrote {}: {} operators, {} calls\n", arguments.out, operators,
                           graph.calls.size()));
  return nothing_found;
}

int export_graph(const Arguments& arguments) {
  if (arguments.format == "cuda") return export_cuda(arguments);
  refuse_to_overwrite_input(arguments);
  TargetOptions options = arguments.target();
  if (!arguments.has_target) options.name = arguments.format == "mlir" ? "iree" : "inductor";
  Checker checker(options);
  if (checker.target().plan().reproducer_format != arguments.format) {
    throw InputError(fmt::format("the target {} has no reproducer in the format '{}'", options.name,
                                 arguments.format));
  }
  Graph graph = load_input(arguments);
  Verdict verdict = confirm_file(checker, graph, arguments.file);
  if (verdict.is_finding()) verdict.notes.merge(checker.blame(graph, verdict));
  const Reproducer reproducer = checker.target().reproducer(
      prepare_file(checker, graph, arguments.file), arguments.format,
      verdict.is_finding() ? &verdict : nullptr, title_of(verdict, operator_names(graph)),
      std::filesystem::path(arguments.out).filename());

  Json json = verdict_to_json(verdict);
  std::string text;
  for (const auto& [name, content] : reproducer.files) {
    const std::string path =
        name == reproducer.main
            ? arguments.out
            : std::filesystem::path(arguments.out).replace_extension(name).string();
    write_file(path, content);
    json["files"].push_back(path);
    text += fmt::format("wrote {}\n", path);
  }
  if (reproducer.fails) {
    json["fails"] = *reproducer.fails;
    text += *reproducer.fails ? "it fails by itself in a fresh process\n"
                              : "it does NOT fail by itself, though the graph does\n";
  } else {
    text += fmt::format("the graph does not fail on {}: {}\n", options.name, verdict.word());
  }
  print_result(arguments, json, text);
  return nothing_found;
}

int compile(const Arguments& arguments) {
  TargetOptions options = arguments.target();
  // The source is the same for both, and reading it needs no GPU.
  const bool is_cuda_stage = arguments.stage == "cuda" || arguments.stage == "ptx";
  if (options.name == "cuda" || (is_cuda_stage && !arguments.has_target)) options.name = "cuda-sim";
  Checker checker(options);
  const std::string text = checker.target().emit(
      prepare_file(checker, load_input(arguments), arguments.file), arguments.stage);
  print_result(arguments, {{"stage", arguments.stage}, {"text", text}}, text);
  return nothing_found;
}

}  // namespace strain::cli
