#include "generators/extensions/outline.h"

#include <algorithm>
#include <set>

#include "graph/edits.h"
#include "graph/operators.h"
#include "graph/walk.h"

namespace strain {
namespace {

constexpr int64_t longest_stretch = 5;

}  // namespace

std::vector<Argument> variables(const std::vector<std::string>& names) {
  std::vector<Argument> arguments;
  std::ranges::transform(names, std::back_inserter(arguments), variable);
  return arguments;
}

Outline::Outline(Editing& editing, size_t begin, size_t end)
    : editing_(editing), begin_(begin), end_(end), names_(0) {
  for (Statement& statement : editing.graph.statements) {
    for_each_definition(statement, [&](const std::string& name) {
      if (name.starts_with('b')) names_ = std::max<size_t>(names_, std::stoul(name.substr(1)) + 1);
    });
  }
}

std::optional<Outline> Outline::draw(Editing& editing, bool may_write) {
  const std::vector<Statement>& statements = editing.graph.statements;
  const int64_t begin = editing.random.between(0, std::ssize(statements) - 1);
  const int64_t end =
      std::min(begin + editing.random.between(1, longest_stretch), std::ssize(statements));
  Outline outline(editing, begin, end);

  Graph rest{.statements = {statements.begin() + end, statements.end()},
             .outputs = editing.graph.outputs};
  const std::set<std::string> read_later = used_names(rest);
  std::set<std::string> known;
  bool writes = false;
  for (const Statement& statement : std::span(statements).subspan(begin, end - begin)) {
    if (!statement.blocks.empty()) return std::nullopt;
    writes |= statement_writes(statement);
    for_each_use(statement, [&](const Name& name, Location) {
      if (known.insert(name.text).second) outline.operands.push_back(name.text);
    });
    for (const std::string& name : statement.results) {
      known.insert(name);
      if (!read_later.contains(name)) continue;
      if (outline.view_of(name) == nullptr) return std::nullopt;
      outline.results.push_back(name);
    }
  }
  if (writes ? !may_write : outline.results.empty()) return std::nullopt;
  return outline;
}

std::string Outline::fresh_name() { return "b" + std::to_string(names_++); }

Block Outline::block(const std::vector<std::string>& taken) {
  const auto stretch = std::span(editing_.graph.statements).subspan(begin_, end_ - begin_);
  Block block{{}, {stretch.begin(), stretch.end()}};
  std::map<std::string, std::string> inner;
  for (const std::string& name : taken) block.parameters.push_back(inner[name] = fresh_name());
  for (Statement& statement : block.statements) {
    for_each_definition(statement, [&](const std::string& name) { inner[name] = fresh_name(); });
    rename(statement, inner);
  }
  for (const std::string& name : results) block.results.push_back(variable(inner.at(name)));
  return block;
}

Argument Outline::append(std::vector<Statement>& statements, const std::string& op,
                         std::vector<Argument> arguments, std::vector<Keyword> keywords) {
  statements.push_back({{fresh_name()}, op, "", std::move(arguments), std::move(keywords)});
  return variable(statements.back().results[0]);
}

void Outline::follow_with(const std::vector<Statement>& statements) {
  std::vector<Statement>& all = editing_.graph.statements;
  all.insert(all.begin() + static_cast<int>(end_), statements.begin(), statements.end());
}

void Outline::replace_with(const std::vector<Statement>& statements) {
  follow_with(statements);
  std::vector<Statement>& all = editing_.graph.statements;
  all.erase(all.begin() + static_cast<int>(begin_), all.begin() + static_cast<int>(end_));
}

const TensorView* Outline::view_of(const std::string& name) const {
  return std::get_if<TensorView>(&editing_.surveys[0].values.at(name));
}

bool Outline::is_floating(const std::string& name) const {
  return view_of(name) != nullptr && strain::is_floating(view_of(name)->dtype);
}

bool Outline::are_alike(const std::string& one, const std::string& other) const {
  return std::ranges::all_of(editing_.surveys, [&](const Survey& survey) {
    const auto* left = std::get_if<TensorView>(&survey.values.at(one));
    const auto* right = std::get_if<TensorView>(&survey.values.at(other));
    return left != nullptr && right != nullptr && left->dtype == right->dtype &&
           left->shape == right->shape;
  });
}

bool Outline::has_fixed_shape(const std::string& name) const {
  return std::ranges::all_of(editing_.surveys, [&](const Survey& survey) {
    return std::get<TensorView>(survey.values.at(name)).shape == view_of(name)->shape;
  });
}

bool Outline::is_written(const std::string& name) const {
  const auto writes = std::span(editing_.surveys[0].writes).subspan(begin_, end_ - begin_);
  return view_of(name) != nullptr && std::ranges::any_of(writes, [&](const auto& storages) {
           return std::ranges::count(storages, view_of(name)->storage) != 0;
         });
}

bool Outline::has_aliased_operands() const {
  return std::ranges::any_of(editing_.surveys, [&](const Survey& survey) {
    std::set<int> storages;
    return std::ranges::any_of(operands, [&](const std::string& name) {
      const auto* view = std::get_if<TensorView>(&survey.values.at(name));
      return view != nullptr && !storages.insert(view->storage).second;
    });
  });
}

std::vector<std::string> Outline::operands_where(
    const std::function<bool(const std::string&)>& fits) const {
  std::vector<std::string> chosen;
  std::ranges::copy_if(operands, std::back_inserter(chosen), fits);
  return chosen;
}

}  // namespace strain
