// The one way to walk and rewrite statements, with their blocks.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace strain {

/// Each statement, followed by those in its blocks. The pointers last until one is added or
/// removed.
std::vector<const Statement*> all_statements(const std::vector<Statement>& statements);
std::vector<Statement*> all_statements(std::vector<Statement>& statements);

/// Puts `replacements` where number `index` of all_statements stands.
void replace_statement(std::vector<Statement>& statements, size_t index,
                       std::vector<Statement> replacements);

/// Visits each literal and variable in it: in lists, in its contexts, and in its blocks and their
/// results.
void for_each_argument(const Statement& statement,
                       const std::function<void(const Argument&)>& visit);
void for_each_argument(Statement& statement, const std::function<void(Argument&)>& visit);

/// Visits each use of a variable that was defined before it.
void for_each_use(const Statement& statement,
                  const std::function<void(const Name&, Location)>& visit);
void for_each_use(Statement& statement, const std::function<void(Name&)>& visit);

/// Visits the names that it defines, in order: those within its blocks, then its results.
void for_each_definition(Statement& statement, const std::function<void(std::string&)>& visit);

/// Gives variables new names, where they are defined and where they are used.
void rename(Statement& statement, const std::map<std::string, std::string>& new_names);

}  // namespace strain
