// The tensor IR: a list of primitives in static single assignment.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/index/index.h"
#include "compiler/ir/lanes.h"
#include "compiler/ir/signature.h"

namespace strain::compiler {

/// In a node's `coordinates`, variable `k` is coordinate `k` of the element at hand.
enum class Primitive : uint8_t {
  /// The caller's storage `source` as the call found it, flat.
  Input,
  /// `constant` in every element.
  Constant,
  /// The float argument at position `source`.
  Real,
  /// The i64 value of `coordinates[0]`.
  Position,
  /// `op` on operands that have the node's shape or no dimensions.
  Elementwise,
  /// The element of operand 0 at `coordinates`. With a second operand, of the node's shape, that
  /// operand gives the coordinate along `axes[0]`.
  Reindex,
  /// Operand 0, with each element of operand 1 put at `coordinates`, or if `combines`, joined by
  /// `op` to what is there. A third operand gives the coordinate along `axes[0]`.
  Scatter,
  /// Folds `op` over `axes`, which keep a size of 1.
  Reduce,
  /// The running fold of `op` along `axes[0]`.
  Scan,
  /// The stable order that sorts i64 or f64 keys along the last dimension. NaN is the largest.
  Sort,
  /// What storage `source` now holds at the positions `coordinates[0]`. Functionalization removes
  /// Read and Write.
  Read,
  /// Puts operand 0 into storage `source` at the positions `coordinates[0]`.
  Write,
};

struct Node {
  Primitive primitive = Primitive::Constant;
  DType dtype = DType::F32;
  Indices shape;
  /// Earlier nodes.
  std::vector<int> operands;
  Indices coordinates;
  std::vector<int> axes;
  ScalarOp op = ScalarOp::Cast;
  Lane constant = 0;
  int source = 0;
  bool combines = false;
  bool descending = false;
  /// Computed inside its users' kernels, with no buffer of its own.
  bool fused = false;
  /// A sum of products that a matrix product of the library computes.
  bool by_library = false;
  /// Of its buffer, if that is a temporary; empty for row-major.
  Indices strides;

  int rank() const { return static_cast<int>(shape.size()); }
  bool is_empty() const;
  bool operator==(const Node&) const = default;
};

/// Memory that holds all of a node, densely, in the order that `strides` give.
struct Storage {
  int node = 0;
  Indices strides;
};

/// A change to one of the caller's storages. All of them are made after everything has been read.
struct WriteBack {
  int storage = 0;
  int node = 0;
  Index position;
};

struct Program {
  Signature signature;
  std::vector<Node> nodes;
  /// The caller's storages, then the program's. Until functionalization these are all storages
  /// with their first contents; after it the program's are only those returned, as they end up.
  std::vector<Storage> storages;
  std::vector<WriteBack> write_backs;

  int add(Node node);
  /// The shape over which a node's `coordinates` range.
  const Indices& domain_of(const Node& node) const;
};

/// Calls `visit` with each use of a node from outside `nodes`.
void for_each_root(Program& program, const std::function<void(int& node)>& visit);

/// Visits the nodes in order. When `replace` returns an earlier node, all later uses go to that
/// one. It may also change the node in place, keeping its dtype and shape.
void replace_nodes(Program& program, const std::function<std::optional<int>(int id)>& replace);

/// Throws Error when an invariant is broken.
void verify(const Program& program);

std::string to_string(const Program& program);

}  // namespace strain::compiler
