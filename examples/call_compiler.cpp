// Strain's compiler on its own: compile a graph, and call it on buffers of two sizes.
#include <algorithm>
#include <cstdio>
#include <numeric>

#include "compiler/function.h"
#include "graph/parser.h"

int main() {
  using namespace strain;
  // Without LibTorch nothing resolves overloads, so each is written out.
  const Graph graph = parse_graph(R"(
def graph(x, scale):
    scaled = mul.Tensor(x, scale)
    sums = sum.dim_IntList(scaled, [1])
    return sums
)");
  compiler::Function function(graph, {.dynamic = true, .optimize = true, .threads = 2});

  for (const int64_t rows : {2, 3}) {
    const compiler::Allocation memory(rows * 4 * sizeof(float));
    auto* x = reinterpret_cast<float*>(memory.bytes().data());
    std::iota(x, x + rows * 4, 1.0F);

    const TensorView view{.dtype = DType::F32, .shape = {rows, 4}, .strides = {4, 1}, .storage = 0};
    const std::vector<Value> arguments = {view, 0.5};
    const std::vector<std::span<std::byte>> storages = {memory.bytes()};
    const compiler::Returned returned = function.call(arguments, storages);

    const auto& sums = std::get<TensorView>(returned.outputs[0]);
    const compiler::Allocation& storage = returned.storages[sums.storage - storages.size()];
    const auto* elements = reinterpret_cast<const float*>(storage.bytes().data());
    for (const int64_t position : element_positions(sums)) std::printf("%g ", elements[position]);
  }
  std::printf("compiled %zu time\n", function.versions());
}
