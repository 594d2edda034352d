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

LoopProgram lower(const Program& program);

void simplify_addresses(LoopProgram& program);
void merge_axes(LoopProgram& program);
void vectorize(LoopProgram& program, int vector_bytes);
void reuse_buffers(LoopProgram& program);

}  // namespace strain::compiler
