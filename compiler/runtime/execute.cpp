#include "compiler/runtime/execute.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "compiler/errors.h"
#include "compiler/runtime/arena.h"

namespace strain::compiler {
namespace {

bool precedes(int64_t left, int64_t right) { return left < right; }
bool precedes(double left, double right) {
  return left < right || (std::isnan(right) && !std::isnan(left));
}

template <typename Key>
void sort_rows(const SortCall& call, const Bindings& bindings) {
  const std::span<std::byte> key_bytes = bindings.buffers[call.keys];
  const int64_t length = evaluate(call.row_length, bindings.symbols);
  const auto count = static_cast<int64_t>(key_bytes.size() / sizeof(Key));
  for (int64_t start = 0; start < count; start += length) {
    const Key* keys = reinterpret_cast<const Key*>(key_bytes.data()) + start;
    int64_t* order = reinterpret_cast<int64_t*>(bindings.buffers[call.order].data()) + start;
    std::iota(order, order + length, 0);
    std::sort(order, order + length, [&](int64_t a, int64_t b) {
      if (precedes(keys[a], keys[b])) return !call.descending;
      return precedes(keys[b], keys[a]) ? call.descending : a < b;
    });
  }
}

void run_step(const LoopProgram& program, size_t step, const Kernels& kernels,
              const Bindings& bindings) {
  if (const auto* kernel = std::get_if<Kernel>(&program.steps[step])) {
    require(kernels.run(step, *kernel, bindings), "an index is out of range");
    return;
  }
  const auto& sort = std::get<SortCall>(program.steps[step]);
  if (program.buffers[sort.keys].dtype == DType::F64) {
    sort_rows<double>(sort, bindings);
  } else {
    sort_rows<int64_t>(sort, bindings);
  }
}

std::span<std::byte> filled(std::span<std::byte> bytes, std::byte fill) {
  std::memset(bytes.data(), std::to_integer<int>(fill), bytes.size());
  return bytes;
}

}  // namespace

std::vector<Allocation> execute(const LoopProgram& program, const Kernels& kernels,
                                const Bindings& inputs, std::byte fill) {
  std::vector<std::span<std::byte>> buffers(inputs.buffers.begin(), inputs.buffers.end());
  buffers.resize(program.buffers.size());
  std::vector<Allocation> results;
  for (size_t id = 0; id < buffers.size(); ++id) {
    const Buffer& buffer = program.buffers[id];
    if (buffer.role != Buffer::Role::Result) continue;
    results.emplace_back(evaluate(buffer.elements, inputs.symbols) * size_of(buffer.dtype));
    buffers[id] = filled(results.back().bytes(), fill);
  }

  Arena arena(program, inputs.symbols);
  const Lifetimes lifetimes = lifetimes_of(program);
  for (size_t step = 0; step < program.steps.size(); ++step) {
    for (int id : lifetimes.born[step]) buffers[id] = filled(arena.acquire(id), fill);
    run_step(program, step, kernels, {buffers, inputs.symbols, inputs.reals});
    for (int id : lifetimes.dying[step]) arena.release(id);
  }
  return results;
}

}  // namespace strain::compiler
