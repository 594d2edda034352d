// Replaces reads and writes of storages by pure nodes, following each storage's contents.
//
//   %1 = read storage 0 at 2*i0          %1 = %0[2*i0]
//   %2 = neg %1                          %2 = neg %1
//   write %2 to storage 0 at 2*i0   =>   %3 = scatter %0[2*i0] <- %2
//   %4 = read storage 0 at i0            %4 = %3[i0]
//                                        write %2 back to storage 0 at 2*i0
//
// Views are only positions in a storage here, so overlapping ones need no special care.
#include <algorithm>
#include <utility>

#include "compiler/passes/passes.h"

namespace strain::compiler {
namespace {

/// Elements of a storage, and the order in which a view takes them.
struct Region {
  Indices shape;
  Index position;
  bool operator==(const Region&) const = default;
};

struct Contents {
  /// The whole storage as it now stands; -1 until its first node has been seen.
  int node = -1;
  /// The region that was last defined or written, and the node that it holds.
  Region latest;
  int latest_node = -1;
  std::vector<Region> written;
};

class Functionalizer {
 public:
  explicit Functionalizer(Program& program)
      : program_(program), contents_(program.storages.size()) {}

  void run() {
    std::vector<Node> nodes = std::exchange(program_.nodes, {});
    program_.nodes.reserve(nodes.size());
    renamed_.reserve(nodes.size());
    for (Node& node : nodes) {
      for (int& operand : node.operands) operand = renamed_[operand];
      if (node.primitive == Primitive::Read) {
        renamed_.push_back(read(node.source, {std::move(node.shape), node.coordinates[0]}));
      } else if (node.primitive == Primitive::Write) {
        write(node.source, {std::move(node.shape), node.coordinates[0]}, node.operands[0]);
        renamed_.push_back(node.operands[0]);
      } else {
        renamed_.push_back(program_.add(std::move(node)));
      }
    }
    write_back_inputs();
    keep_returned_storages();
  }

 private:
  Region whole(int storage, int node) const {
    const Indices& shape = program_.nodes[node].shape;
    Indices coordinates = variables(shape.size());
    for (size_t d = 0; d < shape.size(); ++d) {
      if (shape[d] == 1) coordinates[d] = 0;
    }
    return {shape, dot(coordinates, program_.storages[storage].strides)};
  }

  Contents& contents_of(int storage) {
    Contents& contents = contents_[storage];
    if (contents.node < 0) {
      contents.node = contents.latest_node = renamed_[program_.storages[storage].node];
      contents.latest = whole(storage, contents.node);
    }
    return contents;
  }

  /// The coordinates, in the storage's node, of the element at `position`.
  Indices coordinates_at(int storage, const Index& position) {
    const Indices& shape = program_.nodes[contents_of(storage).node].shape;
    const Indices& strides = program_.storages[storage].strides;
    const Index elements = product(shape);
    Indices coordinates(shape.size());
    for (size_t d = 0; d < shape.size(); ++d) {
      if (shape[d] == 1) continue;
      const Index quotient = floor_div(position, strides[d]);
      const bool is_outermost = strides[d] * shape[d] == elements;
      coordinates[d] = is_outermost ? quotient : mod(quotient, shape[d]);
    }
    return coordinates;
  }

  int read(int storage, Region region) {
    const Contents& contents = contents_of(storage);
    if (region == contents.latest) return contents.latest_node;
    Node node{Primitive::Constant, program_.nodes[contents.node].dtype, std::move(region.shape)};
    if (!node.is_empty()) {
      node.primitive = Primitive::Reindex;
      node.operands = {contents.node};
      node.coordinates = coordinates_at(storage, region.position);
    }
    return program_.add(std::move(node));
  }

  void write(int storage, const Region& region, int value) {
    if (program_.nodes[value].is_empty()) return;
    Contents& contents = contents_of(storage);
    if (region == whole(storage, contents.node)) {
      contents.node = value;
    } else {
      const Node& before = program_.nodes[contents.node];
      contents.node = program_.add({Primitive::Scatter,
                                    before.dtype,
                                    before.shape,
                                    {contents.node, value},
                                    coordinates_at(storage, region.position)});
    }
    contents.latest = region;
    contents.latest_node = value;
    if (storage < program_.signature.input_storages &&
        std::ranges::find(contents.written, region) == contents.written.end()) {
      contents.written.push_back(region);
    }
  }

  /// Only the regions that were written: the bytes between them are not the program's to touch.
  void write_back_inputs() {
    for (int storage = 0; storage < program_.signature.input_storages; ++storage) {
      for (const Region& region : contents_[storage].written) {
        program_.write_backs.push_back({storage, read(storage, region), region.position});
      }
    }
  }

  void keep_returned_storages() {
    std::vector<Storage> kept;
    std::vector<int> new_number(program_.storages.size(), -1);
    for (int storage = 0; storage < program_.signature.input_storages; ++storage) {
      new_number[storage] = storage;
      kept.push_back({renamed_[program_.storages[storage].node], {1}});
    }
    for (Pattern& output : program_.signature.outputs) {
      auto* view = std::get_if<SymbolicView>(&output);
      if (view == nullptr) continue;
      if (new_number[view->storage] < 0) {
        new_number[view->storage] = static_cast<int>(kept.size());
        kept.push_back({contents_of(view->storage).node, program_.storages[view->storage].strides});
      }
      view->storage = new_number[view->storage];
    }
    program_.storages = std::move(kept);
  }

  Program& program_;
  std::vector<Contents> contents_;
  std::vector<int> renamed_;
};

}  // namespace

void functionalize(Program& program) { Functionalizer(program).run(); }

}  // namespace strain::compiler
