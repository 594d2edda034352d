// Gives each node that is not fused a buffer, and the kernels that fill it.
//
//   %1: f32[2, 3] = %0[3*i0 + i1]  # fused         kernel 0 over i0 < 3, i1 < 2:
//   %2: f32[2, 3] = neg %1                    =>     r0: f32 = load b0[i0 + 3*i1]
//   storage 1 holds %2 with strides [1, 2]           r1: f32 = neg r0
//                                                    store r1 to b1[2*i0 + i1]
#include "compiler/passes/kernel_builder.h"
#include "compiler/passes/lower_convolution.h"
#include "compiler/passes/lower_product.h"
#include "compiler/passes/passes.h"

namespace strain::compiler {
namespace {

class Lowering {
 public:
  Lowering(const Program& program, bool convolves)
      : program_(program),
        convolves_(convolves),
        homes_(program.nodes.size()),
        loops_{program.signature} {}

  LoopProgram run() {
    std::vector<int> result_of(program_.nodes.size(), -1);
    for (int number = 0; number < std::ssize(program_.storages); ++number) {
      const Storage& storage = program_.storages[number];
      const Node& node = program_.nodes[storage.node];
      const bool is_input = number < program_.signature.input_storages;
      loops_.buffers.push_back(
          {is_input ? Buffer::Role::Input : Buffer::Role::Result, node.dtype, product(node.shape)});
      if (is_input) {
        homes_[storage.node] = home_of_storage(number);
      } else if (node.primitive != Primitive::Sort ||
                 storage.strides == contiguous_strides(node.shape)) {
        result_of[storage.node] = number;
      }
    }

    for (int id = 0; id < std::ssize(program_.nodes); ++id) {
      const Node& node = program_.nodes[id];
      if (node.fused || node.operands.empty() || node.is_empty()) continue;
      if (const auto convolution =
              convolves_ && node.by_library ? convolution_of(program_, node) : std::nullopt) {
        homes_[id] = lower_convolution(program_, node, *convolution, homes_, loops_);
        continue;
      }
      Home home = result_of[id] >= 0 ? home_of_storage(result_of[id]) : new_temporary(node);
      if (node.by_library) {
        home = lower_product(program_, node, homes_, home, loops_);
      } else {
        fill(id, home);
      }
      homes_[id] = std::move(home);
    }
    copy_remaining_results();
    write_back();
    return std::move(loops_);
  }

 private:
  Home home_of_storage(int number) const { return {number, program_.storages[number].strides}; }

  Home new_temporary(const Node& node) {
    return {add_temporary(loops_, node.dtype, node.shape),
            node.strides.empty() ? contiguous_strides(node.shape) : node.strides};
  }

  void fill(int id, const Home& home) {
    const Node& node = program_.nodes[id];
    switch (node.primitive) {
      case Primitive::Scatter: return fill_by_scatter(node, home);
      case Primitive::Scan: return fill_by_scan(node, home);
      case Primitive::Sort: return fill_by_sort(node, home);
      default: return copy(id, home);
    }
  }

  /// Loads or computes each element of a node, and stores it in `home`.
  void copy(int id, const Home& home) {
    const Node& node = program_.nodes[id];
    if (node.is_empty()) return;
    KernelBuilder builder(program_, homes_);
    KernelBuilder::Site site = builder.open_axes(node.shape, home.strides);
    builder.store(home.buffer, dot(site.coordinates, home.strides), builder.value_of(id, site));
    loops_.steps.emplace_back(builder.finish());
  }

  void fill_by_scatter(const Node& node, const Home& home) {
    copy(node.operands[0], home);
    const Node& values = program_.nodes[node.operands[1]];
    if (values.is_empty()) return;
    KernelBuilder builder(program_, homes_);
    KernelBuilder::Site site = builder.open_axes(values.shape, contiguous_strides(values.shape));
    const Index position = dot(builder.addressed_by(node, 2, site), home.strides);
    builder.store(home.buffer, position, builder.value_of(node.operands[1], site),
                  node.combines ? std::optional(node.op) : std::nullopt);
    Kernel kernel = builder.finish();
    kernel.may_collide = true;
    loops_.steps.emplace_back(std::move(kernel));
  }

  void fill_by_scan(const Node& node, const Home& home) {
    Indices rows = node.shape;
    rows[node.axes[0]] = 1;
    KernelBuilder builder(program_, homes_);
    const KernelBuilder::Site site = builder.open_axes(rows, home.strides);
    const int total = builder.start_fold(node);
    builder.fold(node, total, site.coordinates, [&](const Indices& coordinates) {
      builder.store(home.buffer, dot(coordinates, home.strides), total);
    });
    loops_.steps.emplace_back(builder.finish());
  }

  void fill_by_sort(const Node& node, const Home& home) {
    const Home keys{add_temporary(loops_, program_.nodes[node.operands[0]].dtype, node.shape),
                    contiguous_strides(node.shape)};
    copy(node.operands[0], keys);
    loops_.steps.emplace_back(
        SortCall{keys.buffer, home.buffer, node.shape.back(), node.descending});
  }

  /// Results that are leaves, or whose node is at home in another buffer.
  void copy_remaining_results() {
    const int first = program_.signature.input_storages;
    for (int number = first; number < std::ssize(program_.storages); ++number) {
      const int id = program_.storages[number].node;
      if (!homes_[id] || homes_[id]->buffer != number) copy(id, home_of_storage(number));
    }
  }

  void write_back() {
    // One write-back must not read an input that an earlier one has changed.
    for (const WriteBack& write : program_.write_backs) {
      const std::optional<Home>& home = homes_[write.node];
      if (!home || home->buffer >= program_.signature.input_storages) continue;
      Home saved = new_temporary(program_.nodes[write.node]);
      copy(write.node, saved);
      homes_[write.node] = std::move(saved);
    }
    for (const WriteBack& write : program_.write_backs) {
      const Indices& shape = program_.nodes[write.node].shape;
      Indices strides(shape.size());
      for (int d = 0; d < std::ssize(shape); ++d) strides[d] = slope(write.position, d).value_or(0);
      KernelBuilder builder(program_, homes_);
      KernelBuilder::Site site = builder.open_axes(shape, strides);
      builder.store(write.storage, substitute(write.position, site.coordinates),
                    builder.value_of(write.node, site));
      loops_.steps.emplace_back(builder.finish());
    }
  }

  const Program& program_;
  bool convolves_;
  std::vector<std::optional<Home>> homes_;
  LoopProgram loops_;
};

}  // namespace

LoopProgram lower(const Program& program, bool convolves) {
  return Lowering(program, convolves).run();
}

}  // namespace strain::compiler
