#include "compiler/cuda/codegen/codegen.h"

#include <algorithm>

#include "compiler/cuda/codegen/entries.h"

namespace strain::compiler::cuda {
namespace {

struct LibraryPart {
  /// Part of the name of each function that it offers.
  std::string_view mark;
  std::string_view text;
};

constexpr std::string_view base =
#include "base.cuh.inc"
    ;

constexpr auto optional_parts = std::to_array<LibraryPart>({
    {
        "_pack<",
#include "packs.cuh.inc"
    },
    {
        "group_",
#include "groups.cuh.inc"
    },
    {
        "atomic_join",
#include "atomics.cuh.inc"
    },
    {
        "sort_row",
#include "sort.cuh.inc"
    },
    {
        "multiply_tile",
#include "matmul.cuh.inc"
    },
});

Entry entry_for(const LoopProgram& program, size_t step, const Thresholds& sizes) {
  if (std::holds_alternative<Kernel>(program.steps[step])) return kernel_entry(program, step);
  if (std::holds_alternative<SortCall>(program.steps[step])) return sort_entry(program, step);
  return product_entry(program, step, sizes);
}

}  // namespace

Module generate(const LoopProgram& program, const Thresholds& sizes) {
  Module module{std::string(base)};
  for (size_t step = 0; step < program.steps.size(); ++step)
    module.entries.push_back(entry_for(program, step, sizes));
  for (const LibraryPart& part : optional_parts) {
    const auto uses_it = [&](const Entry& entry) {
      return entry.text.find(part.mark) != std::string::npos;
    };
    if (std::ranges::any_of(module.entries, uses_it)) module.library.append("\n").append(part.text);
  }
  return module;
}

}  // namespace strain::compiler::cuda
