// Padding. Pads come in pairs from the last dimension on, and a negative one cuts elements off.
#include "compiler/errors.h"
#include "compiler/operators/shaping.h"
#include "compiler/operators/views.h"

namespace strain::compiler {
namespace {

/// The part of "self" that the negative pads leave. They become zero.
Tensor cut_by(const Operation& op, Indices& pads) {
  Tensor kept = op.self();
  require(pads.size() % 2 == 0 && std::ssize(pads) / 2 <= kept.rank(), "pads do not fit the rank");
  for (int i = 0; i < std::ssize(pads); ++i) {
    if (op.assume.less(0, pads[i])) continue;
    const int d = kept.rank() - 1 - i / 2;
    kept = narrowed(op.assume, kept, d, i % 2 == 0 ? -pads[i] : 0, kept.shape()[d] + pads[i]);
    pads[i] = 0;
  }
  return kept;
}

using Widening =
    std::function<Expr(Expr x, int dimension, const Index& before, const Index& total)>;

Expr widened_by(const Operation& op, Expr x, const Indices& pads, const Widening& widen_one) {
  require(pads.size() % 2 == 0 && std::ssize(pads) / 2 <= x.rank(), "pads do not fit the rank");
  for (int i = 0; i < std::ssize(pads); i += 2) {
    const int d = x.rank() - 1 - i / 2;
    if (pads[i] == 0 && pads[i + 1] == 0) continue;
    x = widen_one(x, d, pads[i], op.assume.settle(x.size(d) + pads[i] + pads[i + 1]));
  }
  return x;
}

Results constant_pad(const Operation& op) {
  Indices pads = op.indices("pad");
  const Tensor kept = cut_by(op, pads);
  if (pads == Indices(pads.size())) return call(op, "clone", {kept});
  const Expr value = op.scalar("value", kept.dtype, 0);
  const Expr x = widened_by(op, op.trace.read(kept), pads,
                            [&](Expr part, int dimension, const Index& before, const Index& total) {
                              return padded(part, dimension, before, total, value);
                            });
  return op.trace.define(x, strides_in(suggested_format(op.assume, op.self().layout), x.shape()));
}

Expr reflected(Expr x, int dimension, const Index& before, const Index& total) {
  const Index inside = Index::variable(dimension) - before;
  const Index distance = max(inside, -inside);
  return remapped(x, dimension, total, min(distance, (x.size(dimension) - 1) * 2 - distance));
}

Decomposition edge_pad(const Widening& widen_one, std::string_view argument) {
  return [=](const Operation& op) -> Results {
    const Expr x = widened_by(op, op.read("self"), op.indices(argument), widen_one);
    return op.trace.define(x, strides_in(suggested_format(op.assume, op.self().layout), x.shape()));
  };
}

Results circular_pad(const Operation& op) {
  Indices pads = op.indices("pad");
  const Tensor kept = cut_by(op, pads);
  const auto wrap_around = [&](Expr x, int dimension, const Index& before, const Index& total) {
    const Index size = x.size(dimension);
    // Eager would copy from elements that it has not yet written.
    if (op.assume.less(size, before) || op.assume.less(size, total - size - before)) {
      throw Unsupported("a circular pad longer than what a negative one leaves");
    }
    return remapped(x, dimension, total, mod(Index::variable(dimension) - before, size));
  };
  return op.trace.define(widened_by(op, op.trace.read(kept), pads, wrap_around));
}

Results pad(const Operation& op) {
  const std::string_view mode = op.text("mode", "constant");
  if (mode == "constant") return constant_pad(op);
  if (mode == "circular") return circular_pad(op);
  require(mode == "reflect" || mode == "replicate", "an unknown mode of padding");
  return edge_pad(mode == "reflect" ? reflected : placed, "pad")(op);
}

}  // namespace

std::vector<Operator> padding_operators() {
  const Decomposition reflection = edge_pad(reflected, "padding");
  const Decomposition replication = edge_pad(placed, "padding");
  return {
      {"pad", "default", "self pad mode value", pad},
      {"constant_pad_nd", "default", "self pad value", constant_pad},
      {"reflection_pad1d", "default", "self padding", reflection},
      {"reflection_pad2d", "default", "self padding", reflection},
      {"reflection_pad3d", "default", "self padding", reflection},
      {"replication_pad1d", "default", "self padding", replication},
      {"replication_pad2d", "default", "self padding", replication},
      {"replication_pad3d", "default", "self padding", replication},
  };
}

}  // namespace strain::compiler
