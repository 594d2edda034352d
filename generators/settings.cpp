#include "generators/settings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "generators/samples/calls.h"
#include "graph/extensions.h"
#include "graph/operators.h"

namespace strain {
namespace {

bool names_no_operator(std::string_view word) {
  return dtype_named(word) || std::ranges::count(feature_names, word) != 0 ||
         std::ranges::count(extension_names, word) != 0;
}

}  // namespace

bool allows_operator(const GeneratorSettings& settings, std::string_view op) {
  const std::string_view plain = without_in_place_suffix(op);
  if (plain != op && std::ranges::count(settings.without, "mutation") != 0) return false;
  if (settings.only.empty() && settings.without.empty()) return true;
  const Operator* row = find_operator(op);
  const std::array names = {op, plain, row != nullptr ? name_of(row->family) : op};
  const auto names_it = [&](const std::string& word) {
    return std::ranges::count(names, word) != 0 && !names_no_operator(word);
  };
  return std::ranges::none_of(settings.without, names_it) &&
         (std::ranges::all_of(settings.only, names_no_operator) ||
          std::ranges::any_of(settings.only, names_it));
}

void check_settings(const GeneratorSettings& settings) {
  if (settings.min_operators < 1 || settings.max_operators < settings.min_operators) {
    throw InputError("a graph needs at least one operator, and a range goes from low to high");
  }
  std::set<std::string_view> families;
  for (const Operator& row : operator_table()) families.insert(name_of(row.family));
  for (const auto* names : {&settings.only, &settings.without}) {
    for (const std::string& name : *names) {
      if (generated_operators().contains(without_in_place_suffix(name)) ||
          families.contains(name) || names_no_operator(name)) {
        continue;
      }
      throw InputError(
          fmt::format("'{}' is no dtype, and no operator that the generator knows.\n  families: "
                      "{}\n  features: {}\n  extensions: {}",
                      name, fmt::join(families, " "), fmt::join(feature_names, " "),
                      fmt::join(extension_names, " ")));
    }
  }
}

}  // namespace strain
