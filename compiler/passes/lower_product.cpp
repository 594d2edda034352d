// A factor is read where it lies if its dimensions collapse into a matrix there. Otherwise a kernel
// packs it first, which for a convolution that the library lacks is im2col.
#include "compiler/passes/lower_product.h"

#include <algorithm>

#include "compiler/index/simplify.h"

namespace strain::compiler {
namespace {

using Dims = std::vector<int>;

bool is_view(const Node& node) {
  return node.fused && node.primitive == Primitive::Reindex && node.operands.size() == 1;
}

bool varies_along(const Node& factor, int dimension) {
  if (!is_view(factor)) return factor.rank() > 0;
  return std::ranges::any_of(factor.coordinates, [&](const Index& coordinate) {
    return slope(coordinate, dimension) != Index(0);
  });
}

bool contains(const Dims& dims, int dimension) { return std::ranges::count(dims, dimension) > 0; }

Dims joined(std::initializer_list<Dims> parts) {
  Dims all;
  for (const Dims& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

/// Removes and returns the last unbroken run of `wanted` in `order`.
Dims take_last_run(Dims& order, const Dims& wanted) {
  const auto is_wanted = [&](int dimension) { return contains(wanted, dimension); };
  const auto last = std::find_if(order.rbegin(), order.rend(), is_wanted);
  const auto first = std::find_if_not(last, order.rend(), is_wanted);
  Dims run(first.base(), last.base());
  order.erase(first.base(), last.base());
  return run;
}

class ProductLowering {
 public:
  ProductLowering(const Program& program, const Node& sum,
                  const std::vector<std::optional<Home>>& homes, LoopProgram& loops)
      : program_(program),
        sum_(sum),
        homes_(homes),
        loops_(loops),
        space_(program.nodes[sum.operands[0]].shape),
        dims_(*contraction_of(program, sum)) {}

  Home run(Home home) {
    const Dims order = joined({dims_.shared, dims_.own[0], dims_.own[1]});
    batch_ = order;
    const auto outwardness = [&](int d) { return -program_.signature.hint(home.strides[d]); };
    std::ranges::stable_sort(batch_, {}, outwardness);
    if (contains(dims_.shared, batch_.back())) {
      home = {add_temporary(loops_, sum_.dtype, sum_.shape), strides_in_order(sum_.shape, order)};
      batch_ = order;
    }
    const int right = contains(dims_.own[0], batch_.back()) ? 0 : 1;
    const int left = 1 - right;
    Dims rest = batch_;
    columns_ = take_last_run(rest, dims_.own[right]);
    rows_ = take_last_run(batch_, dims_.own[left]);
    std::erase_if(batch_, [&](int d) { return contains(columns_, d); });

    const std::array places = {matrix_of(dims_.factors[left], rows_, dims_.depth),
                               matrix_of(dims_.factors[right], dims_.depth, columns_),
                               Place{home.buffer, dot(coordinates_of(sum_.shape), home.strides)}};
    loops_.steps.emplace_back(call_on(places));
    return home;
  }

 private:
  static Indices coordinates_of(const Indices& shape) {
    Indices coordinates = variables(shape.size());
    for (size_t d = 0; d < shape.size(); ++d) {
      if (shape[d] == 1) coordinates[d] = 0;
    }
    return coordinates;
  }

  Index extent_of(const Dims& dims) const {
    Index extent = 1;
    for (const int d : dims) extent = extent * space_[d];
    return extent;
  }

  /// The stride with which `dims` step through `index` as one dimension, if they do.
  std::optional<Index> stride_of(const Index& index, const Dims& dims) const {
    std::optional<Index> stride = slope(index, dims[0]);
    for (size_t i = 1; i < dims.size() && stride; ++i) {
      const std::optional<Index> inner = slope(index, dims[i]);
      stride = inner && *stride == *inner * space_[dims[i]] ? inner : std::nullopt;
    }
    return stride;
  }

  bool is_matrix(const Index& index, const Dims& rows, const Dims& columns) const {
    const std::optional<Index> down = stride_of(index, rows);
    const std::optional<Index> across = stride_of(index, columns);
    return down && across &&
           ((*across == 1 && proves_nonnegative(*down - extent_of(columns))) ||
            (*down == 1 && proves_nonnegative(*across - extent_of(rows))));
  }

  Place matrix_of(int factor, const Dims& rows, const Dims& columns) {
    Indices coordinates = coordinates_of(space_);
    int source = factor;
    for (; is_view(program_.nodes[source]); source = program_.nodes[source].operands[0]) {
      Indices inner = program_.nodes[source].coordinates;
      for (Index& coordinate : inner) coordinate = substitute(coordinate, coordinates);
      coordinates = std::move(inner);
    }
    if (const std::optional<Home>& home = homes_[source]) {
      const Index index = simplify(dot(coordinates, home->strides), space_);
      if (is_matrix(index, rows, columns)) return {home->buffer, index};
    }
    return pack(factor, rows, columns);
  }

  Place pack(int factor, const Dims& rows, const Dims& columns) {
    Dims batch = batch_;
    std::erase_if(batch, [&](int d) { return !varies_along(program_.nodes[factor], d); });
    const Dims order = joined({batch, rows, columns});
    Indices shape(space_.size(), 1);
    for (const int d : order) shape[d] = space_[d];
    const Home home{add_temporary(loops_, sum_.dtype, shape), strides_in_order(shape, order)};
    KernelBuilder builder(program_, homes_);
    KernelBuilder::Site site = builder.open_axes(shape, home.strides);
    builder.store(home.buffer, dot(site.coordinates, home.strides), builder.value_of(factor, site));
    loops_.steps.emplace_back(builder.finish());
    return {home.buffer, dot(coordinates_of(shape), home.strides)};
  }

  /// Gives each group of dimensions one variable.
  ProductCall call_on(std::array<Place, 3> places) const {
    std::vector<Dims> groups;
    for (const int d : batch_) {
      const auto collapses = [&](const Place& place) {
        return stride_of(place.index, {groups.back().back(), d}).has_value();
      };
      if (groups.empty() || !std::ranges::all_of(places, collapses)) groups.emplace_back();
      groups.back().push_back(d);
    }
    groups.insert(groups.end(), {rows_, columns_, dims_.depth});
    Indices extents;
    Indices values(space_.size());
    for (const Dims& group : groups) {
      values[group.back()] = Index::variable(static_cast<int>(extents.size()));
      extents.push_back(extent_of(group));
    }
    for (Place& place : places) place.index = substitute(place.index, values);
    return {std::move(extents), places[0], places[1], places[2]};
  }

  const Program& program_;
  const Node& sum_;
  const std::vector<std::optional<Home>>& homes_;
  LoopProgram& loops_;
  const Indices& space_;
  Contraction dims_;
  /// Each in the result's order.
  Dims batch_;
  Dims rows_;
  Dims columns_;
};

}  // namespace

std::optional<Contraction> contraction_of(const Program& program, const Node& sum) {
  if (sum.primitive != Primitive::Reduce || sum.op != ScalarOp::Add || !is_floating(sum.dtype))
    return std::nullopt;
  const Node& product = program.nodes[sum.operands[0]];
  if (product.primitive != Primitive::Elementwise || product.op != ScalarOp::Mul ||
      !product.fused || product.is_empty())
    return std::nullopt;

  Contraction dims{{product.operands[0], product.operands[1]}};
  for (int d = 0; d < product.rank(); ++d) {
    if (product.shape[d] == 1) continue;
    const bool in_first = varies_along(program.nodes[dims.factors[0]], d);
    const bool in_second = varies_along(program.nodes[dims.factors[1]], d);
    if (contains(sum.axes, d)) {
      dims.depth.push_back(d);
    } else {
      (in_first == in_second ? dims.shared : dims.own[in_first ? 0 : 1]).push_back(d);
    }
  }
  if (dims.own[0].empty() || dims.own[1].empty() || dims.depth.empty()) return std::nullopt;
  return dims;
}

Home lower_product(const Program& program, const Node& sum,
                   const std::vector<std::optional<Home>>& homes, Home wanted, LoopProgram& loops) {
  return ProductLowering(program, sum, homes, loops).run(std::move(wanted));
}

}  // namespace strain::compiler
