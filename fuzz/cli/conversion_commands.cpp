// import, export and compile: the commands that turn a graph into something else, or the reverse.
#include <fmt/format.h>

#include <ranges>

#include "fuzz/cli/io.h"
#include "fuzz/minimize.h"
#include "graph/extensions.h"
#include "graph/files.h"
#include "process/structure.h"
#include "reports/json.h"

namespace strain::cli {

namespace fs = std::filesystem;

namespace {

int export_structure(const Arguments& arguments) {
  Checker reference({});
  const Test test = prepare_file(reference, load_input(arguments, arguments.file), arguments.file);
  arguments.writer().write(
      arguments.out,
      structure_of(test.graph).dump(1, ' ', false, Json::error_handler_t::replace) + "\n");
  print_result(arguments, {{"files", {arguments.out}}}, fmt::format("wrote {}\n", arguments.out));
  return nothing_found;
}

}  // namespace

int import_script(const Arguments& arguments) {
  claim_output(arguments);
  const Import import = import_program(arguments.program(), arguments.target().python);
  const Graph graph = chosen_graph(import, arguments.file);
  Checker reference({});
  Graph resolved = graph;
  // Its options are those of the PyTorch that ran the script, which may be later than any we know.
  std::erase_if(resolved.options, [](const Keyword& option) {
    return std::ranges::count(options_of_meaning, option.name) == 0;
  });
  const int operators = operator_count(prepare_file(reference, resolved, arguments.file).graph);
  arguments.writer().write(arguments.out, graph);

  Json json = {{"graph", arguments.out},
               {"operators", operators},
               {"calls", graph.calls.size()},
               {"dropped", import.dropped}};
  for (const FunctionReport& other : import.functions | std::views::drop(1))
    json["dropped"].push_back("the function " + other.name);
  std::string text = fmt::format("wrote {}: {} operators, {} calls\n", arguments.out, operators,
                                 graph.calls.size());
  if (!arguments.unchecked) {
    TargetOptions options = arguments.target();
    if (!arguments.has_target) options.name = "inductor";
    Checker checker(options);
    const Verdict verdict = confirm_file(checker, resolved = graph, arguments.file);
    json.update(
        {{"fails", verdict.is_finding()}, {"verdict", verdict_to_json(verdict)["verdict"]}});
    text += verdict.is_finding()
                ? fmt::format("the graph fails on {} ({})\n", options.name, verdict.word())
                : fmt::format(
                      "the graph does not fail on {} ({}); `strain run {}` tests the "
                      "program itself\n",
                      options.name, verdict.word(), arguments.file);
  }
  print_result(arguments, json, text);
  return nothing_found;
}

int export_graph(const Arguments& arguments) {
  if (arguments.format == "cuda") return export_cuda(arguments);
  claim_output(arguments);
  if (arguments.format == "json") return export_structure(arguments);
  TargetOptions options = arguments.target();
  if (!arguments.has_target) options.name = arguments.format == "mlir" ? "iree" : "inductor";
  Checker checker(options);
  if (checker.target().plan().reproducer_format != arguments.format) {
    throw InputError(fmt::format("the target {} has no reproducer in the format '{}'", options.name,
                                 arguments.format));
  }
  Graph graph = load_input(arguments, arguments.file);
  Verdict verdict = confirm_file(checker, graph, arguments.file);
  if (verdict.is_finding()) verdict.notes.merge(checker.blame(graph, verdict));
  const Test test = prepare_file(checker, graph, arguments.file);
  const Writer writer = arguments.writer();
  const fs::path out = arguments.out;
  const auto reproducer_with = [&](const std::map<std::string, std::string>& renamed) {
    return checker.target().reproducer(
        test, arguments.format, verdict.is_finding() ? &verdict : nullptr,
        title_of(verdict, operator_names(graph)), out.filename(), renamed);
  };
  Reproducer reproducer = reproducer_with({});
  std::map<std::string, std::string> renamed;
  for (const auto& [name, content] : reproducer.files) {
    const fs::path usual = fs::path(out).replace_extension(name);
    const fs::path free = writer.free_name(usual, content);
    if (name != reproducer.main && free != usual) renamed[name] = free.filename();
  }
  // Its commands may name the other files.
  if (!renamed.empty()) reproducer = reproducer_with(renamed);

  Json json = verdict_to_json(verdict);
  std::string text;
  for (const auto& [name, content] : reproducer.files) {
    std::string path = out;
    if (name == reproducer.main) {
      writer.write(out, content);
    } else if (is_device(out)) {
      continue;
    } else {
      path = writer.write_near(fs::path(out).replace_extension(name), content);
    }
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
      prepare_file(checker, load_input(arguments, arguments.file), arguments.file),
      arguments.stage);
  print_result(arguments, {{"stage", arguments.stage}, {"text", text}}, text);
  return nothing_found;
}

}  // namespace strain::cli
