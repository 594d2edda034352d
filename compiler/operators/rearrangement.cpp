// Copies that repeat, rotate or shuffle elements, most of them built from other operators.
#include "compiler/errors.h"
#include "compiler/operators/shaping.h"
#include "compiler/operators/views.h"

namespace strain::compiler {
namespace {

Results tile(const Operation& op) {
  Indices repeats = op.indices("dims");
  while (std::ssize(repeats) < op.self().rank()) repeats.insert(repeats.begin(), 1);
  return call(op, "repeat", {op["self"], repeats});
}

Results repeat_interleave(const Operation& op) {
  const Expr x = op.has("dim") ? at_least_1d(op.read("self")) : flattened(op.read("self"));
  const int dimension = op.dimension("dim", x.rank());
  const Index repeats = op.assume.settle(op.index("repeats"));
  const Index source = repeats == 0 ? 0 : floor_div(Index::variable(dimension), repeats);
  return op.trace.define(remapped(x, dimension, x.size(dimension) * repeats, source));
}

Results rot90(const Operation& op) {
  const Indices plane = op.has("dims") ? op.indices("dims") : Indices{0, 1};
  require(plane.size() == 2, "a rotation needs two dimensions");
  const int64_t turns = op.integer("k", 1) & 3;
  if (turns == 0) return op.trace.define(op.read("self"));
  if (turns == 2) return call(op, "flip", {op["self"], plane});
  const Tensor flipped = call(op, "flip", {op["self"], plane[turns == 1 ? 1 : 0]});
  return call(op, "transpose", {flipped, plane[0], plane[1]});
}

Results diag_embed(const Operation& op) {
  Indices shape = op.self().shape();
  require(!shape.empty(), "a dimension is out of range");
  const int rank = op.self().rank() + 1;
  const int rows = op.dimension("dim1", rank, -2);
  const int columns = op.dimension("dim2", rank, -1);
  const Index side = shape.back() + std::abs(op.integer("offset"));
  shape.pop_back();
  shape.insert(shape.begin() + std::min(rows, columns), side);
  shape.insert(shape.begin() + std::max(rows, columns), side);
  const Tensor result = call(op, "zeros", {shape, op.self().dtype});
  op.trace.write(call(op, "diagonal", {result, op["offset"], rows, columns}), op.read("self"));
  return result;
}

Results diag(const Operation& op) {
  return call(op, op.self().rank() == 1 ? "diag_embed" : "diagonal_copy",
              {op["self"], op["diagonal"]});
}

Tensor in_format_of_self(const Operation& op, Expr x) {
  return op.trace.define(x, strides_in(suggested_format(op.assume, op.self().layout), x.shape()));
}

Results pixel_shuffle(const Operation& op) {
  const int64_t factor = op.integer("upscale_factor");
  Indices shape = op.self().shape();
  require(shape.size() >= 3 && factor > 0, "pixels cannot be shuffled");
  Indices from = variables(shape.size());
  const size_t channels = shape.size() - 3;
  for (const size_t d : {channels + 1, channels + 2}) {
    shape[channels] = op.assume.settle(floor_div(shape[channels], factor));
    shape[d] = shape[d] * factor;
    from[channels] = from[channels] * factor + mod(from[d], factor);
    from[d] = floor_div(from[d], factor);
  }
  return in_format_of_self(op, reindex(op.read("self"), shape, from));
}

Results pixel_unshuffle(const Operation& op) {
  // Eager leaves the shape of an empty tensor as it is.
  if (op.self().layout.is_empty()) return call(op, "clone", {op["self"]});
  const int64_t factor = op.integer("downscale_factor");
  Indices shape = op.self().shape();
  require(shape.size() >= 3 && factor > 0, "pixels cannot be shuffled");
  Indices from = variables(shape.size());
  const size_t channels = shape.size() - 3;
  for (const size_t d : {channels + 2, channels + 1}) {
    shape[channels] = shape[channels] * factor;
    shape[d] = op.assume.settle(floor_div(shape[d], factor));
    from[d] = from[d] * factor + mod(from[channels], factor);
    from[channels] = floor_div(from[channels], factor);
  }
  return in_format_of_self(op, reindex(op.read("self"), shape, from));
}

Results channel_shuffle(const Operation& op) {
  const Expr x = op.read("self");
  if (x.is_empty()) return call(op, "alias", {op["self"]});
  const int64_t groups = op.integer("groups");
  require(x.rank() > 2 && groups > 0, "channels cannot be shuffled");
  const Index channel = Index::variable(1);
  const Index from =
      mod(channel, groups) * floor_div(x.size(1), groups) + floor_div(channel, groups);
  return in_format_of_self(op, remapped(x, 1, x.size(1), from));
}

Results im2col(const Operation& op) {
  Expr x = op.read("self");
  require(x.rank() == 3 || x.rank() == 4, "an image has the wrong rank");
  const int first = x.rank() - 2;
  // The two dimensions of an image give way to two of the kernel and two of its placement.
  Indices windows = x.shape();
  windows.resize(first + 4);
  Indices from = variables(x.rank());
  for (int i = 0; i < 2; ++i) {
    const auto setting = [&](std::string_view name) { return op.integers(name, 2, 1)[i]; };
    const int d = first + i;
    x = padded(x, d, setting("padding"), x.size(d) + 2 * setting("padding"), x.constant(0));
    const Index room = x.size(d) - setting("dilation") * (setting("kernel_size") - 1) - 1;
    windows[d] = setting("kernel_size");
    windows[d + 2] = op.assume.settle(floor_div(room, setting("stride")) + 1);
    from[d] = from[d] * setting("dilation") + Index::variable(d + 2) * setting("stride");
  }
  const Expr columns = merge_dimensions(reindex(x, windows, from), first + 2);
  return op.trace.define(merge_dimensions(merge_dimensions(columns, first), first - 1));
}

}  // namespace

std::vector<Operator> rearrangement_operators() {
  return {
      {"tile", "default", "self dims", tile},
      {"repeat_interleave", "self_int", "self repeats dim output_size", repeat_interleave},
      {"rot90", "default", "self k dims", rot90},
      {"diag_embed", "default", "self offset dim1 dim2", diag_embed},
      {"diag", "default", "self diagonal", diag},
      {"pixel_shuffle", "default", "self upscale_factor", pixel_shuffle},
      {"pixel_unshuffle", "default", "self downscale_factor", pixel_unshuffle},
      {"channel_shuffle", "default", "self groups", channel_shuffle},
      {"im2col", "default", "self kernel_size dilation padding stride", im2col},
  };
}

}  // namespace strain::compiler
