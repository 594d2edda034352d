#include "compiler/cuda/module.h"

#include "compiler/errors.h"

namespace strain::compiler::cuda {

std::string to_string(const Module& module) {
  std::string text = module.library;
  for (const Entry& entry : module.entries) text += "\n" + entry.text;
  return text;
}

void verify(const Module& module) {
  for (const Entry& entry : module.entries) {
    require(is_invariant(entry.blocks), "a grid's size depends on a loop");
    require(entry.threads > 0 && entry.threads % warp_size == 0, "a block is not made of warps");
  }
}

}  // namespace strain::compiler::cuda
