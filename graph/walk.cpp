#include "graph/walk.h"

#include <set>

namespace strain {
namespace {

template <typename List, typename Pointer>
void collect(List& statements, std::vector<Pointer>& all) {
  for (auto& statement : statements) {
    all.push_back(&statement);
    for (auto& block : statement.blocks) collect(block.statements, all);
  }
}

template <typename ArgumentType, typename Visit>
void visit_leaves(ArgumentType& argument, const Visit& visit) {
  auto* list = std::get_if<Argument::List>(&argument.value);
  if (list == nullptr) return visit(argument);
  for (auto& item : *list) visit_leaves(item, visit);
}

template <typename StatementType, typename Visit>
void visit_arguments(StatementType& statement, const Visit& visit) {
  for (auto& context : statement.contexts) visit_arguments(context, visit);
  for (auto& argument : statement.arguments) visit_leaves(argument, visit);
  for (auto& keyword : statement.keywords) visit_leaves(keyword.value, visit);
  for (auto& block : statement.blocks) {
    for (auto& inner : block.statements) visit_arguments(inner, visit);
    for (auto& result : block.results) visit_leaves(result, visit);
  }
}

template <typename StatementType, typename Visit>
void visit_inner_names(StatementType& statement, const Visit& visit) {
  for (auto& block : statement.blocks) {
    for (auto& name : block.parameters) visit(name);
    for (auto& inner : block.statements) {
      visit_inner_names(inner, visit);
      for (auto& name : inner.results) visit(name);
    }
  }
}

template <typename StatementType, typename Visit>
void visit_uses(StatementType& statement, const Visit& visit) {
  std::set<std::string_view> inner;
  visit_inner_names(statement, [&](const std::string& name) { inner.insert(name); });
  visit_arguments(statement, [&](auto& argument) {
    auto* name = std::get_if<Name>(&argument.value);
    if (name != nullptr && !inner.contains(name->text)) visit(*name, argument.location);
  });
}

/// Counts `index` down. Returns whether it has been reached.
bool replace_at(std::vector<Statement>& statements, size_t& index,
                std::vector<Statement>& replacements) {
  for (auto one = statements.begin(); one != statements.end(); ++one) {
    if (index-- == 0) {
      statements.insert(statements.erase(one), replacements.begin(), replacements.end());
      return true;
    }
    for (Block& block : one->blocks) {
      if (replace_at(block.statements, index, replacements)) return true;
    }
  }
  return false;
}

}  // namespace

std::vector<const Statement*> all_statements(const std::vector<Statement>& statements) {
  std::vector<const Statement*> all;
  collect(statements, all);
  return all;
}

std::vector<Statement*> all_statements(std::vector<Statement>& statements) {
  std::vector<Statement*> all;
  collect(statements, all);
  return all;
}

void replace_statement(std::vector<Statement>& statements, size_t index,
                       std::vector<Statement> replacements) {
  replace_at(statements, index, replacements);
}

void for_each_argument(const Statement& statement,
                       const std::function<void(const Argument&)>& visit) {
  visit_arguments(statement, visit);
}

void for_each_argument(Statement& statement, const std::function<void(Argument&)>& visit) {
  visit_arguments(statement, visit);
}

void for_each_use(const Statement& statement,
                  const std::function<void(const Name&, Location)>& visit) {
  visit_uses(statement, visit);
}

void for_each_use(Statement& statement, const std::function<void(Name&)>& visit) {
  visit_uses(statement, [&](Name& name, Location) { visit(name); });
}

void for_each_definition(Statement& statement, const std::function<void(std::string&)>& visit) {
  const auto visit_named = [&](std::string& name) {
    if (name != unused_result) visit(name);
  };
  visit_inner_names(statement, visit_named);
  for (std::string& name : statement.results) visit_named(name);
}

void rename(Statement& statement, const std::map<std::string, std::string>& new_names) {
  const auto change = [&](std::string& name) {
    if (const auto found = new_names.find(name); found != new_names.end()) name = found->second;
  };
  for_each_definition(statement, change);
  visit_arguments(statement, [&](Argument& argument) {
    if (auto* name = std::get_if<Name>(&argument.value)) change(name->text);
  });
}

}  // namespace strain
