#include "fuzz/coverage.h"

#include "graph/files.h"
#include "targets/catalog.h"

namespace strain {
namespace {

namespace fs = std::filesystem;

constexpr Seconds time_for_a_graph{300};

fs::path counting_worker() { return on_demand_program("strain-coverage-worker"); }

/// Returns what it printed.
std::string run_tool(const std::string& tool, std::vector<std::string> arguments,
                     const fs::path& log) {
  arguments.insert(arguments.begin(), fs::path(built_in_path(STRAIN_LLVM_TOOLS)) / tool);
  if (run_command({arguments}, log) != 0)
    throw EnvironmentError(tool + " failed\n" + read_file(log));
  return read_file(log);
}

}  // namespace

void CoverageMeter::run(const std::string& target, const Test& test) {
  Message request{{{"request", "run"}}, {}};
  request.header["tests"].push_back(encode_test(test, request.blobs));
  ask(target, request);
}

void CoverageMeter::compile_for_cuda(const Test& test) {
  ask("cuda-sim", request_about("launches", test));
}

void CoverageMeter::ask(const std::string& target, const Message& request) {
  if (!fs::exists(counting_worker()))
    throw EnvironmentError(
        "coverage needs our compiler's source: run ./strain coverage in a checkout");
  const Command command{{counting_worker(), target},
                        {{"LLVM_PROFILE_FILE", profiles_.path() / "raw" / "%c%p.profraw"}}};
  workers_.try_emplace(target, command).first->second.request(request, {time_for_a_graph});
}

std::string CoverageMeter::report(const std::string& verb, const std::string& flag,
                                  const std::string& format) {
  return run_tool(
      "llvm-cov",
      {verb, counting_worker(), "--instr-profile=" + (profiles_.path() / "merged").string(), flag,
       "--format=" + format, "--ignore-filename-regex=/compiler/cuda/driver/|include-graph/"},
      profiles_.path() / "log");
}

std::map<fs::path, std::string> CoverageMeter::pages() {
  const fs::path folder = profiles_.path() / "pages";
  report("show", "--output-dir=" + folder.string(), "html");
  std::map<fs::path, std::string> pages;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) pages[entry.path().lexically_relative(folder)] = read_file(entry);
  }
  return pages;
}

std::map<std::string, LineCount> CoverageMeter::finish() {
  workers_.clear();
  run_tool("llvm-profdata", {"merge", profiles_.path() / "raw", "-o", profiles_.path() / "merged"},
           profiles_.path() / "log");
  const std::string text = report("export", "--summary-only", "text");
  const Json summary = Json::parse(text.substr(text.find('{')));

  constexpr std::string_view root = "/compiler/";
  std::map<std::string, LineCount> files;
  for (const Json& file : summary.at("data").at(0).at("files")) {
    const auto path = file.at("filename").get<std::string>();
    const size_t start = path.rfind(root);
    const Json& lines = file.at("summary").at("lines");
    if (start != std::string::npos)
      files[path.substr(start + root.size())] = {lines.at("covered"), lines.at("count")};
  }
  return files;
}

}  // namespace strain
