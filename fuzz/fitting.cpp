#include "fuzz/fitting.h"

#include <algorithm>

#include "fuzz/probe.h"
#include "graph/extensions.h"
#include "graph/operators.h"
#include "targets/promises.h"

namespace strain {
namespace {

GeneratorSettings kept_to_promises(const TargetInfo& target, GeneratorSettings settings) {
  settings.supported = {target.operators.begin(), target.operators.end()};
  settings.extensions = target.extensions;
  settings.options = target.options;
  std::vector<std::string>& without = settings.without;
  if (!target.gradients) without.emplace_back("gradients");
  if (!target.promises.mutation) without.insert(without.end(), {"mutation", "out"});
  if (!target.promises.aliasing) without.emplace_back("aliasing");
  if (!target.promises.strides) {
    without.insert(without.end(), {"layouts", "offsets"});
    for (const Operator& row : operator_table()) {
      if (reads_layouts(row.name)) without.emplace_back(row.name);
    }
  }
  for (const DType dtype : all_dtypes) {
    if (!target.dtypes.empty() && std::ranges::count(target.dtypes, name_of(dtype)) == 0)
      without.emplace_back(name_of(dtype));
  }
  return settings;
}

}  // namespace

GeneratorSettings fitted_to(Checker& checker, GeneratorSettings settings, int jobs,
                            const ProbeObserver& on_probe) {
  const TargetInfo& target = checker.target().info();
  for (const std::string& name : settings.only) {
    if (std::ranges::count(extension_names, name) != 0 && !target.extensions.contains(name))
      throw InputError(checker.target().options().name + " does not take graphs with " + name);
  }
  settings = kept_to_promises(target, std::move(settings));
  if (!target.probe_key.empty()) {
    const std::vector<std::string> supported =
        probe_operators(checker, settings, kept_to_promises(target, {}), jobs, on_probe);
    settings.supported = {supported.begin(), supported.end()};
    if (settings.supported.empty())
      throw InputError("the target supports none of the operators that were chosen");
  }
  settings.large_share = checker.target().plan().large_share;
  settings.large_elements = checker.target().plan().large_elements;
  settings.sample_share = checker.target().plan().sample_share;
  return settings;
}

}  // namespace strain
