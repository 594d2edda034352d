// Sorts and matrix products: kernels that only hand a row or a tile to compiler/cuda/library/.
#include <algorithm>
#include <bit>
#include <numeric>

#include "compiler/cuda/codegen/entries.h"
#include "compiler/cuda/codegen/entry_writer.h"

namespace strain::compiler::cuda {
namespace {

/// With a key and a position for each, this many fit the 48 KiB that every GPU gives a block.
constexpr uint64_t max_staged_keys = 2048;
constexpr int bytes_per_staged_key = 16;
constexpr int max_sorting_threads = 512;

/// A block of a product has this many threads along each side.
constexpr int block_side = 16;
constexpr int long_reach = 4;

}  // namespace

Entry sort_entry(const LoopProgram& program, size_t step) {
  const auto& sort = std::get<SortCall>(program.steps[step]);
  const auto length = static_cast<uint64_t>(program.signature.hint(sort.row_length));
  const auto capacity = static_cast<int>(std::min(std::bit_ceil(length), max_staged_keys));
  EntryWriter out(program, step, {}, false);
  out.line("const Index start = (Index)blockIdx.x * {};", out.factor(sort.row_length));
  out.line("sort_row<{}, {}>(b{} + start, b{} + start, {});", sort.descending, capacity, sort.keys,
           sort.order, out.index(sort.row_length));
  return out.finish(floor_div(program.buffers[sort.keys].elements, sort.row_length),
                    std::clamp(capacity, warp_size, max_sorting_threads),
                    capacity * bytes_per_staged_key);
}

Entry product_entry(const LoopProgram& program, size_t step, const Thresholds& sizes) {
  const auto& product = std::get<ProductCall>(program.steps[step]);
  const int row = product.row();
  const int column = product.column();
  const int depth = product.depth();
  const auto is_long = [&](int variable) {
    return program.signature.hint(product.extents[variable]) >= 2 * sizes.tile_side;
  };
  const int reach = is_long(row) && is_long(column) ? long_reach : 1;
  const int side = block_side * reach;

  // In the grid, the row's and the column's variables count tiles.
  Indices grid = product.extents;
  for (const int variable : {row, column})
    grid[variable] = floor_div(grid[variable] + side - 1, side);
  std::vector<int> tile(depth);
  std::iota(tile.begin(), tile.end(), 0);
  EntryWriter out(program, step, grid, false);
  out.line("const Index tile = blockIdx.x;");
  out.unravel("tile", tile);

  const DType dtype = program.buffers[product.result.buffer].dtype;
  Indices corner = variables(row);
  corner.resize(product.extents.size());
  const auto declare = [&](const char* name, const Place& place, int down, int across) {
    out.line("const Matrix<{}{}> {} = {{b{} + {}, {}, {}}};",
             &place == &product.result ? "" : "const ", name_of(dtype), name, place.buffer,
             out.factor(substitute(place.index, corner)), out.index(*slope(place.index, down)),
             out.index(*slope(place.index, across)));
  };
  declare("left", product.left, row, depth);
  declare("right", product.right, depth, column);
  declare("result", product.result, row, column);
  out.line("multiply_tile<{}>(left, right, result, {}, {}, {}, i{}, i{});", reach,
           out.index(product.extents[row]), out.index(product.extents[column]),
           out.index(product.extents[depth]), row, column);
  return out.finish(out.count_of(tile), block_side * block_side,
                    2 * block_side * (side + 1) * static_cast<int>(size_of(dtype)));
}

}  // namespace strain::compiler::cuda
