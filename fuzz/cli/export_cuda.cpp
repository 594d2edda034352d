// export --as cuda: one graph, or a folder of them, as kernels with a checker.
#include <fmt/format.h>

#include "fuzz/cli/io.h"
#include "fuzz/replay.h"
#include "graph/files.h"
#include "targets/cuda/folder.h"

namespace strain::cli {
namespace {

namespace fs = std::filesystem;

/// Returns why the graph is left out, or nothing.
std::optional<std::string> add_case(CudaFolder& folder, Checker& checker, Graph graph,
                                    const fs::path& file) {
  set_keyword(graph.options, "backward", {false});
  const Test test = prepare_file(checker, graph, file);
  const Launches launches = checker.target().launches(test);
  if (launches.outcome.status != Outcome::Status::Finished)
    return "it cannot be compiled: " + launches.outcome.message;
  try {
    folder.add(file.stem(), test, launches, checker.reference().allowances(test));
  } catch (const InputError& error) {
    return error.what();
  }
  return std::nullopt;
}

}  // namespace

int export_cuda(const Arguments& arguments) {
  TargetOptions options = arguments.target();
  if (arguments.has_target && !options.name.starts_with("cuda"))
    throw InputError("--as cuda exports our own CUDA kernels, and none of " + options.name);
  options.name = "cuda-sim";
  options.sanitize = false;
  std::vector<std::pair<fs::path, Graph>> cases;
  const bool is_folder = fs::is_directory(arguments.file);
  for (const fs::path& file : find_graphs({arguments.file})) {
    const fs::path within = fs::relative(file, arguments.out);
    if (!within.empty() && *within.begin() != "..")
      throw InputError("-o holds the input itself, which would be lost; choose another folder");
    cases.emplace_back(file, is_folder ? load_graph(file) : load_input(arguments, arguments.file));
  }
  Checker checker(options);
  checker.target().info();

  CudaFolder folder(arguments.out, arguments.force);
  std::map<std::string, int> skips;
  size_t written = 0;
  for (auto& [file, graph] : cases) {
    const std::optional<std::string> reason = add_case(folder, checker, std::move(graph), file);
    if (reason) {
      say(fmt::format("{} is left out: {}", file.string(), *reason));
      ++skips[*reason];
    } else {
      ++written;
    }
  }
  if (written == 0) throw InputError("there is nothing to export");
  folder.finish();
  print_result(arguments, {{"folder", arguments.out}, {"graphs", written}, {"skips", skips}},
               fmt::format("wrote {} of {} graphs. On a machine with nvcc and a GPU, run {}\n",
                           written, cases.size(), (fs::path(arguments.out) / "check.sh").string()));
  return nothing_found;
}

}  // namespace strain::cli
