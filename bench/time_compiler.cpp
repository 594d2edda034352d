// Times our compiler, optimized and without a sanitizer, on a graph's first call. The scripts
// beside this file read the JSON that it prints.
//
//   strain-time-compiler FILE THREADS SECONDS
#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <chrono>

#include "compiler/function.h"
#include "graph/files.h"
#include "graph/inputs.h"

namespace strain {
namespace {

template <typename Work>
double seconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

int64_t peak_kib() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

void time_graph(const Graph& graph, int threads, double seconds) {
  const Frame frame = make_inputs(graph).calls.at(0);
  std::vector<compiler::Allocation> owners;
  std::vector<std::span<std::byte>> storages;
  for (const Bytes& bytes : frame.storages) {
    storages.push_back(owners.emplace_back(bytes.size()).bytes());
    std::ranges::copy(bytes, storages.back().data());
  }
  const compiler::Options options{.optimize = true, .threads = threads};
  // Inductor is timed in its steady state too, so LLVM and BLAS start up beforehand.
  if (seconds > 0) compiler::Function(graph, options).call(frame.values, storages);

  compiler::Function function(graph, options);
  const auto call = [&] { function.call(frame.values, storages); };
  const int64_t kib_before = peak_kib();
  const double first = seconds_of(call);
  std::vector<double> times;
  for (double spent = 0; spent <= seconds;) spent += times.emplace_back(seconds_of(call));
  std::ranges::sort(times);
  fmt::println(R"({{"first_call": {}, "call": {}, "compile_kib": {}}})", first,
               times[times.size() / 2], peak_kib() - kib_before);
}

}  // namespace
}  // namespace strain

int main(int argc, char** argv) {
  if (argc != 4) {
    fmt::println(stderr, "usage: strain-time-compiler FILE THREADS SECONDS");
    return 2;
  }
  try {
    strain::time_graph(strain::load_graph(argv[1]), std::stoi(argv[2]), std::stod(argv[3]));
  } catch (const std::exception& error) {
    fmt::println(stderr, "{}", error.what());
    return 2;
  }
}
