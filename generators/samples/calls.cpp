#include "generators/samples/calls.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "graph/parser.h"

namespace strain {
namespace {

/// Each line is a statement on x0, x1 and so on, then a bar, then those tensors.
constexpr const char* text =
#include "calls.txt.inc"
    ;

const std::map<std::string_view, std::vector<std::string_view>>& lines_by_operator() {
  static const auto lines = [] {
    std::map<std::string_view, std::vector<std::string_view>> found;
    for (const auto part : std::views::split(std::string_view(text), '\n')) {
      const std::string_view line(part.begin(), part.end());
      if (!line.empty() && !line.starts_with('#'))
        found[line.substr(0, line.find('.'))].push_back(line);
    }
    return found;
  }();
  return lines;
}

}  // namespace

const std::vector<Operator>& sampled_rows() {
  static const std::vector<Operator> rows = [] {
    std::vector<Operator> all;
    for (const auto& [name, lines] : lines_by_operator()) {
      const Operator* known = find_operator(name);
      all.push_back({name, known != nullptr ? known->family : Family::Norm, Rounding::Composite});
    }
    return all;
  }();
  return rows;
}

Graph draw_call(const Operator& row, Random& random) {
  const std::string_view line = random.pick(lines_by_operator().at(row.name));
  const size_t bar = line.rfind('|');
  const std::string_view tensors = line.substr(bar + 1);
  std::string inputs;
  for (int i = 0; i < std::ranges::count(tensors, '('); ++i) inputs += fmt::format("x{}, ", i);
  return parse_graph(
      fmt::format("def graph({}):\n {}\ncall({})", inputs, line.substr(0, bar), tensors));
}

const std::set<std::string_view>& generated_operators() {
  static const std::set<std::string_view> names = [] {
    std::set<std::string_view> all;
    for (const Operator& row : operator_table()) {
      if (!row.slots.empty()) all.insert(without_in_place_suffix(row.name));
    }
    for (const Operator& row : sampled_rows()) all.insert(row.name);
    return all;
  }();
  return names;
}

}  // namespace strain
