// The passes. Each has a file of its own, which opens with an example.
#pragma once

#include "compiler/ir/loops.h"
#include "compiler/ir/program.h"

namespace strain::compiler {

void functionalize(Program& program);
void simplify_views(Program& program);
void fold_constants(Program& program);
void simplify_algebra(Program& program);
void share_subexpressions(Program& program);
void remove_dead_code(Program& program);
void fuse(Program& program);
/// `convolves` says whether the library has convolutions, or only matrix products.
void use_library(Program& program, int64_t least_work, bool convolves);
void choose_layouts(Program& program);

LoopProgram lower(const Program& program, bool convolves);

void simplify_addresses(LoopProgram& program);
void order_loops(LoopProgram& program);
void merge_axes(LoopProgram& program);
void tile_loops(LoopProgram& program, int64_t side);
void vectorize(LoopProgram& program, int vector_bytes, int64_t least_points);
void write_in_place(LoopProgram& program);
void parallelize(LoopProgram& program, int64_t matrix_rows);
void join_steps(LoopProgram& program);
void reuse_buffers(LoopProgram& program);

}  // namespace strain::compiler
