#include "compiler/faults/faults.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "compiler/function.h"

namespace strain::compiler {

const std::vector<ExtraPass>& faults() {
  static const std::vector<ExtraPass> all = [] {
    std::vector<ExtraPass> table;
    for (const auto part : {frontend_faults, guard_faults, view_faults, fusion_faults,
                            vectorizer_faults, planner_faults, scale_faults, cuda_faults})
      std::ranges::move(part(), std::back_inserter(table));
    return table;
  }();
  return all;
}

void plant_faults(const std::vector<std::string>& names, Options& options) {
  std::vector<std::string_view> known;
  for (const ExtraPass& fault : faults()) {
    known.push_back(fault.pass.name);
    if (std::ranges::count(names, fault.pass.name) == 0) continue;
    if (std::ranges::count(stage_names(options), fault.after) == 0) {
      throw InputError(fmt::format(
          "the fault {} is in the stage {}, which this target lacks; use "
          "--target {}",
          fault.pass.name, fault.after, options.backend == Backend::Cuda ? "cpu" : "cuda-sim"));
    }
    options.extra_passes.push_back(fault);
  }
  for (const std::string& name : names) {
    if (std::ranges::count(known, name) > 0) continue;
    throw InputError(
        fmt::format("there is no fault '{}'; the faults are {}", name, fmt::join(known, ", ")));
  }
}

}  // namespace strain::compiler
