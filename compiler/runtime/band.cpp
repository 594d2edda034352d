#include "compiler/runtime/band.h"

#include <omp.h>

#include <algorithm>
#include <atomic>
#include <numeric>
#include <set>
#include <thread>

#include "compiler/runtime/library.h"

namespace strain::compiler {
namespace {

int64_t divide_up(int64_t dividend, int64_t divisor) { return (dividend + divisor - 1) / divisor; }

/// The library shares OpenMP's threads, and takes its own number of them from there.
class ThreadLimit {
 public:
  explicit ThreadLimit(int threads) { omp_set_num_threads(threads); }
  ThreadLimit(const ThreadLimit&) = delete;
  ThreadLimit& operator=(const ThreadLimit&) = delete;
  ~ThreadLimit() { omp_set_num_threads(before_); }

 private:
  int before_ = omp_get_max_threads();
};

/// A tiny slice is done before the next thread has woken, which would hide every race.
void start_together(std::atomic<int>& arrived) {
  ++arrived;
  while (arrived < omp_get_num_threads()) std::this_thread::yield();
}

int64_t outer_extent(const BandRunner& runner, size_t step) {
  const std::optional<OuterLoop> loop = outer_loop_of(runner.program.steps[step]);
  return loop ? evaluate(loop->extents[loop->variable], runner.bindings.symbols) : 1;
}

bool run_step(const BandRunner& runner, size_t number, const Bindings& bindings, Slice slice) {
  const Step& step = runner.program.steps[number];
  if (const auto* kernel = std::get_if<Kernel>(&step))
    return runner.kernels.run(number, *kernel, bindings, slice);
  const ThreadLimit limit(omp_in_parallel() != 0 ? 1 : runner.threads);
  if (const auto* call = std::get_if<ConvolutionCall>(&step))
    return convolve(*call, bindings, slice);
  if (const auto* product = std::get_if<ProductCall>(&step)) {
    return multiply_matrices(*product, runner.program.buffers[product->result.buffer].dtype,
                             bindings, slice);
  }
  const auto& sort = std::get<SortCall>(step);
  sort_rows(sort, runner.program.buffers[sort.keys].dtype, bindings);
  return true;
}

/// A band is cut into `units` equal shares, which is as fine as all its steps can be cut.
struct Cut {
  int64_t units = 0;
  int64_t units_per_slice = 0;
  /// By step, from the band's first.
  std::vector<int64_t> points_per_unit;

  int64_t slices() const { return divide_up(units, units_per_slice); }
};

Cut cut_of(const BandRunner& runner, const Band& band) {
  Cut cut;
  for (size_t step = band.first; step < band.end; ++step)
    cut.units = std::gcd(cut.units, cut.points_per_unit.emplace_back(outer_extent(runner, step)));

  int64_t bytes = 0;
  for (const int buffer : band.buffers)
    bytes += static_cast<int64_t>(runner.bindings.buffer_bytes[buffer]);
  const int64_t threads = bytes < runner.thresholds.thread_bytes ? 1 : runner.threads;
  int64_t rounds =
      band.end - band.first > 1 ? bytes / (threads * runner.thresholds.slice_bytes) : 1;
  int64_t granule = 1;
  for (size_t number = band.first; number < band.end; ++number) {
    const Step& step = runner.program.steps[number];
    int64_t& points = cut.points_per_unit[number - band.first];
    if (const auto* product = std::get_if<ProductCall>(&step);
        product != nullptr && product->row() == 0)
      rounds = std::min(rounds, points / (threads * runner.thresholds.matrix_rows));
    points /= cut.units;
    const int64_t lanes = outer_loop_of(step)->granule;
    granule = std::lcm(granule, lanes / std::gcd(lanes, points));
  }
  cut.units_per_slice =
      divide_up(cut.units, threads * std::max<int64_t>(rounds, 1) * granule) * granule;
  return cut;
}

/// Each slice puts its share of a scratch buffer where the thread's first slice did, which is
/// still in the cache.
bool run_slices(const BandRunner& runner, const Band& band, const Cut& cut, int64_t first,
                int64_t end) {
  Bindings bindings = runner.bindings;
  std::vector<std::byte*> buffers;
  if (!band.scratch.empty()) {
    buffers.assign(bindings.buffers.begin(), bindings.buffers.end());
    bindings.buffers = buffers;
  }
  bool succeeded = true;
  for (int64_t slice = first; slice < end; ++slice) {
    const int64_t from = slice * cut.units_per_slice;
    const int64_t to = std::min(from + cut.units_per_slice, cut.units);
    for (size_t step = band.first; step < band.end; ++step) {
      const int64_t points = cut.points_per_unit[step - band.first];
      succeeded &= run_step(runner, step, bindings, {from * points, to * points});
    }
    for (const int buffer : band.scratch) {
      const size_t share = bindings.buffer_bytes[buffer] / cut.units * cut.units_per_slice;
      if (share % vector_alignment == 0) buffers[buffer] -= share;
    }
  }
  return succeeded;
}

}  // namespace

std::vector<Band> bands_of(const LoopProgram& program, const Lifetimes& lifetimes) {
  std::vector<Band> bands;
  for (size_t first = 0, end = 1; first < program.steps.size(); first = end++) {
    while (end < program.steps.size() && program.slicing_of(end) == Slicing::Joined) ++end;
    std::set<int> used;
    std::set<int> passed_on;
    for (size_t step = first; step < end; ++step) {
      const std::vector<Use> uses = uses_of(program.steps[step]);
      for (const Use& use : uses) {
        if (used.contains(use.buffer)) passed_on.insert(use.buffer);
      }
      for (const Use& use : uses) used.insert(use.buffer);
    }
    Band& band = bands.emplace_back(first, end, std::vector(used.begin(), used.end()));
    for (const int buffer : lifetimes.born[first]) {
      if (passed_on.contains(buffer) && std::ranges::count(lifetimes.dying[end - 1], buffer) > 0)
        band.scratch.push_back(buffer);
    }
  }
  return bands;
}

bool BandRunner::run(const Band& band) const {
  bool succeeded = true;
  // The library's own threads can share one image.
  const bool is_lone_convolution =
      band.end - band.first == 1 &&
      std::holds_alternative<ConvolutionCall>(program.steps[band.first]);
  if (!kernels.takes_slices() || is_lone_convolution ||
      program.slicing_of(band.first) == Slicing::Whole) {
    for (size_t step = band.first; step < band.end; ++step)
      succeeded &= run_step(*this, step, bindings, {0, outer_extent(*this, step)});
    return succeeded;
  }
  const Cut cut = cut_of(*this, band);
  const int64_t slices = cut.slices();
  if (band.end - band.first > 1 && cut.units < threads) {
    // Its steps have too little in common to keep the threads busy together.
    for (size_t step = band.first; step < band.end; ++step)
      succeeded &= run({step, step + 1, band.buffers});
    return succeeded;
  }
  const auto workers = static_cast<int>(std::min<int64_t>(threads, slices));
  if (workers == 1) return run_slices(*this, band, cut, 0, slices);
  std::atomic<int> arrived = 0;
#pragma omp parallel num_threads(workers) reduction(&& : succeeded)
  {
    if (thresholds.starts_together) start_together(arrived);
    const int64_t team = omp_get_num_threads();
    const int64_t worker = omp_get_thread_num();
    succeeded = run_slices(*this, band, cut, slices * worker / team, slices * (worker + 1) / team);
  }
  return succeeded;
}

}  // namespace strain::compiler
