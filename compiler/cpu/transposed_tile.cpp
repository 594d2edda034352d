#include "compiler/cpu/transposed_tile.h"

#include <llvm/Analysis/VectorUtils.h>

#include <algorithm>
#include <numeric>

#include "compiler/cpu/scalar_emitter.h"

namespace strain::compiler {
namespace {

using llvm::Value;

constexpr int64_t most_tile_elements = 1024;
/// A square of more vectors than this would not stay in registers.
constexpr int64_t longest_side = 16;

/// Each round interleaves the first half of the vectors with the second.
std::vector<Value*> transposed(llvm::IRBuilder<>& ir, std::vector<Value*> vectors) {
  const size_t side = vectors.size();
  const auto interleaved = llvm::createInterleaveMask(side, 2);
  const llvm::ArrayRef<int> mask(interleaved);
  for (size_t done = 1; done < side; done *= 2) {
    std::vector<Value*> next;
    for (size_t i = 0; i < side / 2; ++i) {
      for (const llvm::ArrayRef<int> half : {mask.take_front(side), mask.take_back(side)})
        next.push_back(ir.CreateShuffleVector(vectors[i], vectors[i + side / 2], half));
    }
    vectors = std::move(next);
  }
  return vectors;
}

/// Whether the load would give the same values if it ran before the whole body.
bool can_run_early(const Kernel& kernel, const Instruction& load) {
  const auto may_overwrite = [&](const Instruction& other) {
    return other.kind == Instruction::Kind::Loop ||
           (other.writes_memory() && other.source == load.source);
  };
  return !has_register(load.index) && std::ranges::none_of(kernel.body, may_overwrite);
}

}  // namespace

std::optional<TransposedTile> TransposedTile::stage(FunctionBuilder& function, const Kernel& kernel,
                                                    const Instruction& load) {
  const int row = kernel.axes[kernel.axes.size() - 2];
  const int column = kernel.axes.back();
  if (load.kind != Instruction::Kind::Load || load.access != Access::Strided ||
      load.dtype == DType::Bool || slope(load.index, row) != Index(1) ||
      !kernel.extents[row].is_constant() || !kernel.extents[column].is_constant() ||
      !can_run_early(kernel, load))
    return std::nullopt;
  const int64_t rows = kernel.extents[row].constant();
  const int64_t columns = kernel.extents[column].constant();
  const int64_t side = std::gcd(std::gcd(rows, columns), std::gcd(longest_side, kernel.lanes));
  if (side == 1 || rows * columns > most_tile_elements) return std::nullopt;

  llvm::IRBuilder<>& ir = function.ir;
  llvm::Type* element = register_type(ir, load.dtype);
  llvm::Type* vector = llvm::FixedVectorType::get(element, side);
  const llvm::Align alignment(size_of(load.dtype));
  Value* slot = function.new_slot(llvm::ArrayType::get(element, rows * columns));
  Value* buffer = function.from_table(KernelArgument::Buffers, load.source, ir.getPtrTy());
  const Index position = Index::variable(row) * columns + Index::variable(column);

  // The two axes count squares here.
  const auto address = [&](Value* base, const Index& index, int64_t down, int64_t across) {
    Indices point = variables(kernel.extents.size());
    point[row] = point[row] * side + down;
    point[column] = point[column] * side + across;
    return ir.CreateGEP(element, base, function.index(substitute(index, point)));
  };
  const auto copy_square = [&] {
    std::vector<Value*> square(side);
    for (int64_t i = 0; i < side; ++i)
      square[i] = ir.CreateAlignedLoad(vector, address(buffer, load.index, 0, i), alignment);
    square = transposed(ir, std::move(square));
    for (int64_t i = 0; i < side; ++i)
      ir.CreateAlignedStore(square[i], address(slot, position, i, 0), alignment);
  };
  function.loop(column, ir.getInt64(0), ir.getInt64(columns / side),
                [&] { function.loop(row, ir.getInt64(0), ir.getInt64(rows / side), copy_square); });
  return TransposedTile(slot, element, position);
}

Value* TransposedTile::read(FunctionBuilder& function) const {
  llvm::IRBuilder<>& ir = function.ir;
  return ir.CreateAlignedLoad(llvm::FixedVectorType::get(element_, function.lanes.count),
                              ir.CreateGEP(element_, slot_, function.index(position_)),
                              llvm::Align(1));
}

}  // namespace strain::compiler
