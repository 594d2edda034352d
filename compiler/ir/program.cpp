#include "compiler/ir/program.h"

#include <fmt/format.h>

#include <algorithm>

namespace strain::compiler {
namespace {

std::string axes_text(const Node& node) {
  return to_string(Indices(node.axes.begin(), node.axes.end()));
}

/// The coordinates, with the operand that gives one of them in its place.
std::string place_text(const Node& node, size_t index_operand) {
  std::string text;
  for (int d = 0; d < std::ssize(node.coordinates); ++d) {
    if (d > 0) text += ", ";
    const bool is_indirect = node.operands.size() > index_operand && d == node.axes[0];
    text += is_indirect ? fmt::format("%{}", node.operands[index_operand])
                        : to_string(node.coordinates[d]);
  }
  return fmt::format("%{}[{}]", node.operands[0], text);
}

std::string text_of(const Node& node) {
  const std::string_view op = info_of(node.op).name;
  std::string operands;
  for (int operand : node.operands) operands += fmt::format(" %{}", operand);
  switch (node.primitive) {
    case Primitive::Input: return fmt::format("input storage {}", node.source);
    case Primitive::Constant: return lane_text(node.dtype, node.constant);
    case Primitive::Real: return fmt::format("argument {}", node.source);
    case Primitive::Position: return to_string(node.coordinates[0]);
    case Primitive::Elementwise: return fmt::format("{}{}", op, operands);
    case Primitive::Reindex: return place_text(node, 1);
    case Primitive::Scatter:
      return fmt::format("scatter {} {} %{}", place_text(node, 2), node.combines ? op : "<-",
                         node.operands[1]);
    case Primitive::Reduce:
      return fmt::format("reduce {}{} over {}", op, operands, axes_text(node));
    case Primitive::Scan: return fmt::format("scan {}{} over {}", op, operands, axes_text(node));
    case Primitive::Sort:
      return fmt::format("sort{}{}", operands, node.descending ? " descending" : "");
    case Primitive::Read:
      return fmt::format("read storage {} at {}", node.source, to_string(node.coordinates[0]));
    case Primitive::Write: break;
  }
  return fmt::format("write{} to storage {} at {}", operands, node.source,
                     to_string(node.coordinates[0]));
}

std::string remark_on(const Node& node) {
  if (node.fused) return "  # fused";
  if (node.by_library) return "  # by the library";
  return node.strides.empty() ? "" : "  # strides " + to_string(node.strides);
}

}  // namespace

bool Node::is_empty() const { return std::ranges::find(shape, Index(0)) != shape.end(); }

int Program::add(Node node) {
  nodes.push_back(std::move(node));
  return static_cast<int>(nodes.size()) - 1;
}

const Indices& Program::domain_of(const Node& node) const {
  return node.primitive == Primitive::Scatter ? nodes[node.operands[1]].shape : node.shape;
}

void for_each_root(Program& program, const std::function<void(int&)>& visit) {
  for (Storage& storage : program.storages) visit(storage.node);
  for (WriteBack& write : program.write_backs) visit(write.node);
}

void replace_nodes(Program& program, const std::function<std::optional<int>(int)>& replace) {
  std::vector<int> replacement(program.nodes.size());
  for (int id = 0; id < std::ssize(replacement); ++id) {
    for (int& operand : program.nodes[id].operands) operand = replacement[operand];
    replacement[id] = replace(id).value_or(id);
  }
  for_each_root(program, [&](int& node) { node = replacement[node]; });
}

std::string to_string(const Program& program) {
  std::string text = to_string(program.signature) + "\n";
  for (size_t id = 0; id < program.nodes.size(); ++id) {
    const Node& node = program.nodes[id];
    text += fmt::format("%{}: {}{} = {}{}\n", id, name_of(node.dtype), to_string(node.shape),
                        text_of(node), remark_on(node));
  }
  for (size_t i = program.signature.input_storages; i < program.storages.size(); ++i) {
    const Storage& storage = program.storages[i];
    text += fmt::format("storage {} holds %{} with strides {}\n", i, storage.node,
                        to_string(storage.strides));
  }
  for (const WriteBack& write : program.write_backs) {
    text += fmt::format("write %{} back to storage {} at {}\n", write.node, write.storage,
                        to_string(write.position));
  }
  return text;
}

}  // namespace strain::compiler
