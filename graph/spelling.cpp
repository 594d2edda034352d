#include "graph/spelling.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <ranges>
#include <set>

namespace strain {
namespace {

constexpr size_t max_suggestions = 3;
constexpr size_t max_edits = 3;

/// Without regard to case. Two neighbours that changed places are one edit.
size_t edits_between(std::string_view a, std::string_view b) {
  const auto same = [&](size_t i, size_t j) {
    return std::tolower(static_cast<unsigned char>(a[i - 1])) ==
           std::tolower(static_cast<unsigned char>(b[j - 1]));
  };
  std::vector edits(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      size_t& best = edits[i][j] = i + j;
      if (i == 0 || j == 0) continue;
      best = std::min(
          {edits[i - 1][j] + 1, edits[i][j - 1] + 1, edits[i - 1][j - 1] + (same(i, j) ? 0 : 1)});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j))
        best = std::min(best, edits[i - 2][j - 2] + 1);
    }
  }
  return edits.back().back();
}

}  // namespace

std::optional<DType> torch_dtype_named(std::string_view name) {
  for (const DType dtype : all_dtypes) {
    if (std::ranges::count(row_of(dtype).in_torch, name) != 0) return dtype;
  }
  return std::nullopt;
}

std::string suggestion_for(std::string_view name, const std::vector<std::string>& known) {
  const size_t allowed = std::min(max_edits, 1 + name.size() / 4);
  std::map<size_t, std::set<std::string>> by_edits;
  for (const std::string& candidate : known) {
    if (name.size() > candidate.size() + allowed || candidate.size() > name.size() + allowed)
      continue;
    if (const size_t edits = edits_between(name, candidate); edits <= allowed)
      by_edits[edits].insert(candidate);
  }
  if (by_edits.empty()) return "";
  return fmt::format(
      "; did you mean '{}'?",
      fmt::join(by_edits.begin()->second | std::views::take(max_suggestions), "' or '"));
}

}  // namespace strain
