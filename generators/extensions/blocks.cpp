// Edits that make a stretch of statements the body of a block.
#include <algorithm>

#include "generators/extensions/outline.h"

namespace strain {
namespace {

using Statements = std::vector<Statement>;

Argument integer(int64_t value) { return {value}; }

/// PyTorch wants what leaves a branch or a loop's body to be new, and laid out alike on all paths.
Argument dense_copy(Outline& outline, Statements& statements, const Argument& tensor) {
  return outline.append(statements, "clone", {tensor},
                        {{"memory_format", {std::string("contiguous_format")}}});
}

std::vector<std::string> some_tensors(const Outline& outline, Random& random, double share) {
  return outline.operands_where([&](const std::string& name) {
    return outline.view_of(name) != nullptr && random.chance(share);
  });
}

std::vector<std::string> floating_operands(const Outline& outline) {
  return outline.operands_where([&](const std::string& name) { return outline.is_floating(name); });
}

/// From the data, from a size, or from an input of its own that changes between calls.
Argument draw_predicate(Editing& editing, Outline& outline, Statements& before) {
  Random& random = editing.random;
  const std::vector<std::string> tensors = some_tensors(outline, random, 1);
  if (!tensors.empty() && random.chance(0.5)) {
    const std::string& name = random.pick(tensors);
    if (outline.view_of(name)->shape.empty() || random.chance(0.7))
      return outline.append(before, "gt", {outline.append(before, "sum", {variable(name)}), {0.3}});
    const Argument length = outline.append(before, "size", {variable(name), integer(0)});
    Argument is_long = outline.append(before, "gt", {length, integer(4)});
    before.back().space = "python";
    return is_long;
  }
  Graph& graph = editing.graph;
  graph.inputs.push_back("p" + std::to_string(graph.inputs.size()));
  for (Call& call : graph.calls)
    call.arguments.emplace_back(TensorSpec{.dtype = DType::Bool, .values = {{random.chance(0.5)}}});
  return variable(graph.inputs.back());
}

/// Returns all that the statement gives.
void follow_and_return(Editing& editing, Outline& outline, Statements statements, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    statements.back().results.push_back(outline.fresh_name());
    editing.graph.outputs.push_back(variable(statements.back().results.back()));
  }
  outline.follow_with(statements);
}

std::optional<Outline> with_floating_results(Editing& editing) {
  std::optional<Outline> outline = Outline::draw(editing, false);
  if (!outline) return std::nullopt;
  std::erase_if(outline->results, [&](const auto& name) { return !outline->is_floating(name); });
  if (outline->results.empty() || floating_operands(*outline).empty()) return std::nullopt;
  return outline;
}

bool add_cond(Editing& editing) {
  std::optional<Outline> outline = Outline::draw(editing, false);
  if (!outline || outline->has_aliased_operands()) return false;
  const std::vector<std::string> taken = some_tensors(*outline, editing.random, 0.7);
  Statement cond{outline->results, "cond", "", variables(taken)};
  for (const bool is_changed : {false, true}) {
    Block& branch = cond.blocks.emplace_back(outline->block(taken));
    for (size_t i = 0; i < branch.results.size(); ++i) {
      const bool is_bool = outline->view_of(outline->results[i])->dtype == DType::Bool;
      Argument& result = branch.results[i];
      if (is_changed)
        result = outline->append(branch.statements, is_bool ? "logical_not" : "neg", {result});
      result = dense_copy(*outline, branch.statements, result);
    }
  }
  Statements statements;
  cond.arguments.insert(cond.arguments.begin(), draw_predicate(editing, *outline, statements));
  statements.push_back(std::move(cond));
  outline->replace_with(statements);
  return true;
}

bool add_while_loop(Editing& editing) {
  std::optional<Outline> outline = Outline::draw(editing, false);
  if (!outline || outline->has_aliased_operands()) return false;
  // A result is fed back as an operand that is like it, or else only carried along.
  Statements statements;
  Statement loop{outline->results, "while_loop"};
  std::vector<std::string> taken;
  for (const std::string& result : outline->results) {
    const std::vector<std::string> alike = outline->operands_where([&](const std::string& name) {
      return outline->are_alike(name, result) && std::ranges::count(taken, name) == 0;
    });
    if (alike.empty() && !outline->has_fixed_shape(result)) return false;
    const TensorView& view = *outline->view_of(result);
    taken.push_back(alike.empty() ? outline->fresh_name() : editing.random.pick(alike));
    loop.arguments.push_back(alike.empty()
                                 ? outline->append(statements, "ones", {integer_list(view.shape)},
                                                   {{"dtype", {view.dtype}}})
                                 : dense_copy(*outline, statements, variable(taken.back())));
  }
  loop.arguments.push_back(
      outline->append(statements, "zeros", {integer_list({})}, {{"dtype", {DType::I64}}}));
  loop.results.emplace_back(unused_result);

  Block condition;
  for (size_t i = 0; i < loop.arguments.size(); ++i)
    condition.parameters.push_back(outline->fresh_name());
  condition.results = {outline->append(
      condition.statements, "lt",
      {variable(condition.parameters.back()), integer(editing.random.pick({0, 1, 2, 2, 3}))})};
  Block body = outline->block(taken);
  for (Argument& result : body.results) result = dense_copy(*outline, body.statements, result);
  body.parameters.push_back(outline->fresh_name());
  body.results.push_back(
      outline->append(body.statements, "add", {variable(body.parameters.back()), integer(1)}));
  loop.blocks = {std::move(condition), std::move(body)};
  statements.push_back(std::move(loop));
  outline->replace_with(statements);
  return true;
}

bool add_vmap(Editing& editing) {
  Random& random = editing.random;
  std::optional<Outline> outline = Outline::draw(editing, false);
  if (!outline) return false;
  const std::vector<std::string> taken = some_tensors(*outline, random, 0.9);
  const int64_t batch = random.pick({1, 2, 2, 3});
  const int64_t out_dim = random.pick({0, 0, -1});
  Statements statements;
  Statement map{.op = "vmap", .blocks = {outline->block(taken)}};
  Argument::List in_dims;
  for (const std::string& name : taken) {
    const auto rank = std::ssize(outline->view_of(name)->shape);
    if (!in_dims.empty() && random.chance(0.4)) {
      in_dims.emplace_back();
      map.arguments.push_back(variable(name));
      continue;
    }
    Argument::List slices(batch, variable(name));
    if (batch > 1 && rank > 0)
      slices[1] = outline->append(statements, "flip", {slices[0], integer_list({-1})});
    in_dims.push_back(integer(random.between(0, rank)));
    map.arguments.push_back(outline->append(statements, "stack", {{slices}, in_dims.back()}));
  }
  map.keywords = {{"in_dims", {in_dims}}, {"out_dims", integer(out_dim)}};
  Statements firsts;
  for (const std::string& name : outline->results) {
    map.results.push_back(outline->fresh_name());
    editing.graph.outputs.push_back(variable(map.results.back()));
    firsts.push_back(
        {{name}, "select", "", {variable(map.results.back()), integer(out_dim), integer(0)}});
  }
  statements.push_back(std::move(map));
  statements.insert(statements.end(), firsts.begin(), firsts.end());
  outline->replace_with(statements);
  return !taken.empty();
}

bool add_grad(Editing& editing) {
  std::optional<Outline> outline = with_floating_results(editing);
  if (!outline) return false;
  const std::vector<std::string> taken = floating_operands(*outline);
  Block loss = outline->block(taken);
  Argument terms = loss.results.back();
  if (editing.random.chance(0.6)) terms = outline->append(loss.statements, "mul", {terms, terms});
  loss.results = {outline->append(loss.statements, "sum", {terms})};
  follow_and_return(editing, *outline,
                    {{.op = "grad", .arguments = variables(taken), .blocks = {loss}}},
                    taken.size());
  return true;
}

bool add_jvp(Editing& editing) {
  std::optional<Outline> outline = with_floating_results(editing);
  if (!outline) return false;
  const std::vector<std::string> taken = floating_operands(*outline);
  Statements statements;
  Statement jvp{.op = "jvp", .arguments = variables(taken), .blocks = {outline->block(taken)}};
  for (const std::string& name : taken)
    jvp.arguments.push_back(outline->append(
        statements, editing.random.pick({"ones_like", "neg", "sign"}), {variable(name)}));
  statements.push_back(std::move(jvp));
  follow_and_return(editing, *outline, statements, 2 * outline->results.size());
  return true;
}

bool add_checkpoint(Editing& editing) {
  std::optional<Outline> outline = Outline::draw(editing, false);
  if (!outline) return false;
  const std::vector<std::string> taken = some_tensors(*outline, editing.random, 0.8);
  outline->replace_with({{.results = outline->results,
                          .op = "checkpoint",
                          .arguments = variables(taken),
                          .blocks = {outline->block(taken)}}});
  return true;
}

bool add_custom_op(Editing& editing) {
  std::optional<Outline> outline = Outline::draw(editing, true);
  if (!outline) return false;
  Statements statements;
  Statement custom{outline->results, "custom_op", "", variables(outline->operands)};
  custom.blocks = {outline->block(outline->operands)};
  std::vector<int64_t> written;
  for (int64_t i = 0; i < std::ssize(outline->operands); ++i) {
    const std::string& name = outline->operands[i];
    if (outline->is_written(name)) {
      written.push_back(i);
    } else if (outline->view_of(name) != nullptr && editing.random.chance(0.3)) {
      // Compilers remove copies that seem needless.
      custom.arguments[i] = outline->append(statements, "clone", {variable(name)});
    }
  }
  if (!written.empty()) custom.keywords = {{"mutates", integer_list(written)}};
  statements.push_back(std::move(custom));
  outline->replace_with(statements);
  return true;
}

bool add_function(Editing& editing) {
  Random& random = editing.random;
  std::optional<Outline> outline = Outline::draw(editing, false);
  if (!outline || !outline->is_floating(outline->results[0])) return false;
  const std::vector<std::string>& operands = outline->operands;
  Block backward;
  for (size_t i = 0; i < operands.size() + 2 * outline->results.size(); ++i)
    backward.parameters.push_back(outline->fresh_name());
  const Argument result = variable(backward.parameters[operands.size()]);
  const Argument gradient =
      variable(backward.parameters[operands.size() + outline->results.size()]);
  const auto add = [&](const char* op, std::vector<Argument> arguments) {
    return outline->append(backward.statements, op, std::move(arguments));
  };
  for (size_t i = 0; i < operands.size(); ++i) {
    const Argument operand = variable(backward.parameters[i]);
    if (!outline->is_floating(operands[i]) || random.chance(0.15)) {
      backward.results.emplace_back();
    } else if (!outline->are_alike(operands[i], outline->results[0])) {
      backward.results.push_back(add("mul", {operand, add("sum", {gradient})}));
    } else if (random.chance(0.5)) {
      backward.results.push_back(add("mul", {gradient, random.pick({operand, result})}));
    } else {
      backward.results.push_back(random.chance(0.5) ? gradient
                                                    : add("clamp", {gradient, {-0.3}, {0.3}}));
    }
  }
  outline->replace_with({{.results = outline->results,
                          .op = "function",
                          .arguments = variables(operands),
                          .blocks = {outline->block(operands), backward}}});
  return true;
}

}  // namespace

std::vector<EditRow> block_edits() {
  return {{Extension::ControlFlow, {add_cond, add_while_loop}},
          {Extension::Transforms, {add_vmap, add_grad, add_jvp}},
          {Extension::Checkpoints, {add_checkpoint}},
          {Extension::CustomOps, {add_custom_op, add_function}}};
}

}  // namespace strain
