#include <algorithm>

#include "compiler/errors.h"
#include "compiler/ir/program.h"

namespace strain::compiler {
namespace {

class Verifier {
 public:
  explicit Verifier(const Program& program) : program_(program) {}

  void check_node(int id) const {
    const Node& node = program_.nodes[id];
    for (int used : node.operands) {
      require(used >= 0 && used < id, "a node uses one that does not precede it");
    }
    check_primitive(node);
    require(node.strides.empty() || node.strides.size() == node.shape.size(),
            "a node's strides have the wrong rank");
    require(!node.by_library || (node.primitive == Primitive::Reduce && !node.fused),
            "the library is given what is no product");
    const int rank = static_cast<int>(program_.domain_of(node).size());
    for (const Index& coordinate : node.coordinates) {
      const bool is_stray = any_leaf(coordinate, [rank](const Atom& leaf) {
        return leaf.kind != Atom::Kind::Symbol && leaf.id >= rank;
      });
      require(!is_stray, "a coordinate uses a dimension that its node lacks");
    }
  }

  const Node& root(int id) const {
    require(id >= 0 && id < std::ssize(program_.nodes), "a result is not a node");
    return program_.nodes[id];
  }

  void check_storage_number(int storage, DType dtype) const {
    require(storage >= 0 && storage < std::ssize(program_.storages), "a storage does not exist");
    require(root(program_.storages[storage].node).dtype == dtype, "a storage has another dtype");
  }

 private:
  const Node& operand(const Node& node, size_t position) const {
    require(position < node.operands.size(), "a node lacks an operand");
    return program_.nodes[node.operands[position]];
  }

  /// Guards may be all that makes two sizes equal, so their hints are compared.
  bool same_size(const Index& left, const Index& right) const {
    return left == right || program_.signature.hint(left) == program_.signature.hint(right);
  }

  bool same_shape(const Indices& left, const Indices& right) const {
    return std::ranges::equal(left, right,
                              [this](const Index& a, const Index& b) { return same_size(a, b); });
  }

  void check_elementwise(const Node& node) const {
    require(std::ssize(node.operands) == info_of(node.op).arity,
            "an operation has the wrong arity");
    std::array<DType, 3> dtypes{};
    for (size_t i = 0; i < node.operands.size(); ++i) {
      const Node& used = operand(node, i);
      dtypes[i] = used.dtype;
      require(used.shape.empty() || same_shape(used.shape, node.shape),
              "an elementwise operand has another shape");
    }
    require(is_well_typed(node.op, node.dtype, dtypes), "an operation has the wrong dtypes");
  }

  void check_addressing(const Node& node, size_t index_operand) const {
    const Node& addressed = operand(node, 0);
    require(addressed.dtype == node.dtype, "moving elements changes their dtype");
    require(node.coordinates.size() == addressed.shape.size(), "coordinates have the wrong rank");
    if (node.operands.size() <= index_operand) return;
    const Node& index = operand(node, index_operand);
    require(index.dtype == DType::I64 && same_shape(index.shape, program_.domain_of(node)),
            "an index operand has the wrong type");
    require(node.axes.size() == 1 && node.axes[0] < addressed.rank(), "an index has no axis");
  }

  void check_fold(const Node& node) const {
    const Node& folded = operand(node, 0);
    require(folded.dtype == node.dtype && accepts(node.op, node.dtype), "a fold has a wrong dtype");
    require(folded.rank() == node.rank(), "a fold changes the rank");
    for (int axis : node.axes) require(axis >= 0 && axis < node.rank(), "an axis does not exist");
    for (int d = 0; d < node.rank(); ++d) {
      const bool shrinks =
          node.primitive == Primitive::Reduce && std::ranges::count(node.axes, d) > 0;
      require(same_size(node.shape[d], shrinks ? 1 : folded.shape[d]), "a fold has a wrong shape");
    }
  }

  void check_primitive(const Node& node) const {
    switch (node.primitive) {
      case Primitive::Input:
      case Primitive::Constant:
      case Primitive::Real: return require(node.operands.empty(), "a leaf has operands");
      case Primitive::Position:
        return require(node.dtype == DType::I64 && node.coordinates.size() == 1,
                       "a position is not one i64");
      case Primitive::Elementwise: return check_elementwise(node);
      case Primitive::Reindex: return check_addressing(node, 1);
      case Primitive::Scatter:
        require(operand(node, 1).dtype == node.dtype, "a scatter changes its values' dtype");
        require(!node.combines || accepts(node.op, node.dtype), "a scatter has a wrong dtype");
        require(same_shape(operand(node, 0).shape, node.shape), "a scatter changes the shape");
        return check_addressing(node, 2);
      case Primitive::Reduce:
      case Primitive::Scan: return check_fold(node);
      case Primitive::Sort: {
        const Node& keys = operand(node, 0);
        require(keys.dtype == DType::I64 || keys.dtype == DType::F64, "sort keys are not widened");
        return require(node.rank() > 0 && same_shape(keys.shape, node.shape),
                       "a sort has a wrong shape");
      }
      case Primitive::Read:
      case Primitive::Write:
        require(node.coordinates.size() == 1, "an access has no position");
        return check_storage_number(node.source, node.dtype);
    }
  }

  const Program& program_;
};

}  // namespace

void verify(const Program& program) {
  const Verifier verifier(program);
  for (int id = 0; id < std::ssize(program.nodes); ++id) verifier.check_node(id);
  for (const Storage& storage : program.storages) {
    require(verifier.root(storage.node).shape.size() == storage.strides.size(),
            "a storage's strides have the wrong rank");
  }
  for (const WriteBack& write : program.write_backs) {
    verifier.check_storage_number(write.storage, verifier.root(write.node).dtype);
  }
  for (const Pattern& output : program.signature.outputs) {
    if (const auto* view = std::get_if<SymbolicView>(&output)) {
      require(view->storage >= 0 && view->storage < std::ssize(program.storages),
              "an output's storage does not exist");
    }
  }
}

}  // namespace strain::compiler
