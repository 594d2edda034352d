// Passes that take statements out of contexts and blocks, and make blocks smaller.
#include <algorithm>

#include "fuzz/reduce/passes.h"
#include "graph/builtins.h"
#include "graph/edits.h"
#include "graph/walk.h"

namespace strain::reduce {
namespace {

template <typename Item>
void erase_at(std::vector<Item>& items, size_t position) {
  if (position < items.size()) items.erase(items.begin() + static_cast<int>(position));
}

/// A `cond` has its predicate before the operands that its blocks take.
size_t first_operand(const Statement& statement) {
  return builtin_of(statement) == Builtin::Cond ? 1 : 0;
}

bool inline_block(Graph& graph, size_t index, size_t which) {
  const Statement owner = *all_statements(graph.statements)[index];
  Block block = owner.blocks[which];
  const size_t first = first_operand(owner);
  if (first + block.parameters.size() > owner.arguments.size()) return false;
  for (Statement& statement : block.statements)
    statement.contexts.insert(statement.contexts.begin(), owner.contexts.begin(),
                              owner.contexts.end());
  replace_statement(graph.statements, index, block.statements);
  for (size_t i = 0; i < owner.results.size() && !block.results.empty(); ++i)
    replace_uses(graph, owner.results[i], block.results[i % block.results.size()]);
  for (size_t i = 0; i < block.parameters.size(); ++i)
    replace_uses(graph, block.parameters[i], owner.arguments[first + i]);
  return true;
}

/// What read its parameter then reads the operand itself.
void drop_operand(Graph& graph, Statement& owner, size_t position) {
  const size_t first = first_operand(owner);
  const Argument operand = owner.arguments[first + position];
  for (Block& block : owner.blocks) {
    if (position >= block.parameters.size()) continue;
    const std::string parameter = block.parameters[position];
    replace_uses(graph, parameter, operand);
    erase_at(block.parameters, position);
  }
  if (builtin_of(owner) == Builtin::Jvp)
    erase_at(owner.arguments, owner.arguments.size() / 2 + position);
  erase_at(owner.arguments, first + position);
  if (builtin_of(owner) == Builtin::Function) erase_at(owner.blocks[1].results, position);
  if (builtin_of(owner) == Builtin::Grad) erase_at(owner.results, position);
  if (builtin_of(owner) == Builtin::WhileLoop) {
    erase_at(owner.blocks[1].results, position);
    erase_at(owner.results, position);
  }
  const auto place = static_cast<int64_t>(position);
  for (auto& [name, value] : owner.keywords) {
    auto* list = std::get_if<Argument::List>(&value.value);
    if (list != nullptr && name == "in_dims") erase_at(*list, position);
    if (list == nullptr || name != "mutates") continue;
    std::erase(*list, Argument{place});
    for (Argument& written : *list) {
      if (auto* later = std::get_if<int64_t>(&written.value); later != nullptr && *later > place)
        --*later;
    }
  }
}

void drop_result(Statement& owner, size_t position) {
  const size_t count = owner.blocks[0].results.size();
  if (builtin_of(owner) == Builtin::Jvp) erase_at(owner.results, count + position);
  erase_at(owner.results, position);
  for (Block& block : owner.blocks) {
    if (builtin_of(owner) == Builtin::Function && &block == &owner.blocks[1]) {
      erase_at(block.parameters, owner.arguments.size() + count + position);
      erase_at(block.parameters, owner.arguments.size() + position);
    } else {
      erase_at(block.results, position);
    }
  }
}

}  // namespace

/// Each context everywhere at once, and then around single statements.
Edits leave_contexts(const Graph& graph, const Context&) {
  Edits everywhere;
  Edits singly;
  const std::vector<const Statement*> all = all_statements(graph.statements);
  std::vector<Statement> seen;
  for (size_t index = 0; index < all.size(); ++index) {
    for (const Statement& context : all[index]->contexts) {
      singly.emplace_back([=](Graph& g) {
        return std::erase(all_statements(g.statements)[index]->contexts, context) != 0;
      });
      if (std::ranges::count(seen, context) != 0) continue;
      seen.push_back(context);
      everywhere.emplace_back([=](Graph& g) {
        for (Statement* statement : all_statements(g.statements))
          std::erase(statement->contexts, context);
        return true;
      });
    }
  }
  everywhere.insert(everywhere.end(), singly.begin(), singly.end());
  return everywhere;
}

Edits inline_blocks(const Graph& graph, const Context&) {
  Edits edits;
  const std::vector<const Statement*> all = all_statements(graph.statements);
  for (size_t index = 0; index < all.size(); ++index) {
    for (size_t which = 0; which < all[index]->blocks.size(); ++which)
      edits.emplace_back([=](Graph& g) { return inline_block(g, index, which); });
  }
  return edits;
}

Edits narrow_blocks(const Graph& graph, const Context&) {
  Edits edits;
  const std::vector<const Statement*> all = all_statements(graph.statements);
  for (size_t index = 0; index < all.size(); ++index) {
    const Statement& owner = *all[index];
    if (owner.blocks.empty()) continue;
    const auto changing = [=](const std::function<void(Graph&, Statement&)>& change) {
      return [=](Graph& g) {
        change(g, *all_statements(g.statements)[index]);
        return true;
      };
    };
    for (size_t i = 0; i < owner.blocks[0].results.size(); ++i)
      edits.emplace_back(changing([=](Graph&, Statement& s) { drop_result(s, i); }));
    for (size_t i = 0; i < owner.blocks[0].parameters.size(); ++i)
      edits.emplace_back(changing([=](Graph& g, Statement& s) { drop_operand(g, s, i); }));
    for (size_t which = 0; which < owner.blocks.size(); ++which) {
      const Block& block = owner.blocks[which];
      for (size_t i = 0;
           i < block.results.size() && builtin_of(owner) == Builtin::Function && which == 1; ++i)
        edits.emplace_back(changing([=](Graph&, Statement& s) { s.blocks[1].results[i] = {}; }));
      // Its first statement moves out, and becomes one more operand or is read from around.
      if (block.statements.empty()) continue;
      edits.emplace_back([=](Graph& g) {
        Statement moved = *all_statements(g.statements)[index];
        Statement first = moved.blocks[which].statements.front();
        erase_at(moved.blocks[which].statements, 0);
        std::map<std::string, std::string> operands;
        for (size_t i = 0;
             i < block.parameters.size() && first_operand(moved) + i < moved.arguments.size();
             ++i) {
          if (const auto* name = moved.arguments[first_operand(moved) + i].get_if<Name>())
            operands[block.parameters[i]] = name->text;
        }
        rename(first, operands);
        if (builtin_of(moved) == Builtin::CustomOp && first.results.size() == 1) {
          moved.blocks[0].parameters.push_back(first.results[0]);
          moved.arguments.push_back(variable(first.results[0] += "_given"));
        }
        replace_statement(g.statements, index, {first, moved});
        return true;
      });
    }
  }
  return edits;
}

}  // namespace strain::reduce
