#include "compiler/frontend/trace.h"

#include "compiler/errors.h"

namespace strain::compiler {
namespace {

Index position_in(const Layout& layout) {
  Indices coordinates(layout.rank());
  for (int d = 0; d < layout.rank(); ++d) {
    if (layout.shape[d] != 1) coordinates[d] = Index::variable(d);
  }
  return dot(coordinates, layout.strides) + layout.offset;
}

}  // namespace

Trace::Trace(Signature signature) : program{std::move(signature)} {
  std::vector<Node> inputs(program.signature.input_storages);
  for (const Pattern& argument : program.signature.arguments) {
    const auto* view = std::get_if<SymbolicView>(&argument);
    if (view == nullptr) continue;
    Node& input = inputs.at(view->storage);
    if (input.shape.empty()) {
      input = {Primitive::Input, view->dtype, {view->layout.extent()}};
      continue;
    }
    if (input.dtype != view->dtype) throw Unsupported("a storage with two dtypes");
    if (!view->layout.is_empty()) {
      const Index extent = view->layout.extent();
      input.shape[0] = input.shape[0] == 0 ? extent : max(input.shape[0], extent);
    }
  }
  for (int storage = 0; storage < std::ssize(inputs); ++storage) {
    Node& input = inputs[storage];
    if (input.shape.empty()) input = {Primitive::Input, DType::U8, {0}};
    input.source = storage;
    program.storages.push_back({program.add(std::move(input)), {1}});
  }
}

Expr Trace::read(const Operand& operand) {
  if (const auto* tensor = operand.get_if<Tensor>()) return read(*tensor);
  if (const auto* integer = operand.get_if<Index>();
      integer != nullptr && !integer->is_constant()) {
    return position(program, {}, *integer);
  }
  if (const auto* real = operand.get_if<Real>(); real != nullptr && real->node) return *real->node;
  return constant(program, operand.dtype(), fix(operand));
}

Expr Trace::read(const Tensor& tensor) {
  const Index at = position_in(tensor.layout);
  const DType stored = dtype_of_storage(tensor.storage);
  if (stored == tensor.dtype) return read_at(tensor, at);

  const int64_t size = size_of(tensor.dtype);
  if (size < size_of(stored)) {
    const int64_t parts = size_of(stored) / size;
    const Expr whole = bits_of(read_at(tensor, floor_div(at, parts)));
    const Expr shift = position(program, tensor.shape(), mod(at, parts) * (8 * size));
    return from_bits(apply(ScalarOp::ShiftRight, whole, shift), tensor.dtype);
  }
  const int64_t parts = size / size_of(stored);
  Expr bits = bits_of(read_at(tensor, at * parts));
  for (int64_t part = 1; part < parts; ++part) {
    const Expr shift = constant(program, DType::I64, part * 8 * size_of(stored));
    bits = bits | apply(ScalarOp::ShiftLeft, bits_of(read_at(tensor, at * parts + part)), shift);
  }
  return from_bits(bits, tensor.dtype);
}

void Trace::write(const Tensor& tensor, Expr value) {
  const Expr fitted = broadcast(cast(value, tensor.dtype), tensor.shape());
  require(assume.equal(fitted.shape(), tensor.shape()), "a result does not fit its destination");
  const Index at = position_in(tensor.layout);
  const DType stored = dtype_of_storage(tensor.storage);
  if (stored == tensor.dtype) return write_at(tensor, at, fitted);

  if (stored == DType::Bool) throw Unsupported("a write to bools through another dtype");
  const int64_t parts = size_of(tensor.dtype) / size_of(stored);
  if (parts == 0) return write_parts(tensor, fitted);
  const Expr bits = bits_of(fitted);
  for (int64_t part = 0; part < parts; ++part) {
    const Expr shift = constant(program, DType::I64, part * 8 * size_of(stored));
    write_at(tensor, at * parts + part,
             from_bits(apply(ScalarOp::ShiftRight, bits, shift), stored));
  }
}

void Trace::write_parts(const Tensor& tensor, Expr value) {
  if (tensor.layout.is_empty()) return;
  const auto whole = [&](DType dtype, int storage) {
    const Index length = assume.settle(floor_div(storage_bytes(tensor), size_of(dtype)));
    return Tensor{{dtype, {{length}, {1}, 0}, storage}};
  };
  const int bytes = define(read(whole(DType::U8, tensor.storage))).storage;
  write({{tensor.dtype, tensor.layout, bytes}}, value);
  const DType stored = dtype_of_storage(tensor.storage);
  write(whole(stored, tensor.storage), read(whole(stored, bytes)));
}

DType Trace::dtype_of_storage(int storage) const {
  return program.nodes[program.storages[storage].node].dtype;
}

Expr Trace::read_at(const Tensor& tensor, const Index& at) {
  Node node{Primitive::Read, dtype_of_storage(tensor.storage), tensor.shape(), {}, {at}};
  node.source = tensor.storage;
  return {program, std::move(node)};
}

void Trace::write_at(const Tensor& tensor, const Index& at, Expr value) {
  Node node{Primitive::Write, value.dtype(), tensor.shape(), {value.id()}, {at}};
  node.source = tensor.storage;
  program.add(std::move(node));
}

Tensor Trace::define(Expr value, Indices strides) {
  const auto storage = static_cast<int>(program.storages.size());
  program.storages.push_back({value.id(), strides});
  return {{value.dtype(), {value.shape(), std::move(strides), 0}, storage}};
}

Tensor Trace::define(Expr value) { return define(value, contiguous_strides(value.shape())); }

Index Trace::storage_bytes(const Tensor& tensor) const {
  const Node& node = program.nodes[program.storages[tensor.storage].node];
  return product(node.shape) * size_of(node.dtype);
}

Tensor Trace::copy_storage(const Tensor& tensor) {
  const Storage storage = program.storages[tensor.storage];
  const Layout layout{program.nodes[storage.node].shape, storage.strides, 0};
  const Tensor whole{{dtype_of_storage(tensor.storage), layout, tensor.storage}};
  return {{tensor.dtype, tensor.layout, define(read(whole), storage.strides).storage}};
}

Number Trace::fix(const Operand& number) {
  if (const auto* flag = number.get_if<bool>()) return *flag;
  if (const auto* integer = number.get_if<Index>()) return assume.fix(*integer);
  const auto* real = number.get_if<Real>();
  require(real != nullptr, "an argument is not a number");
  if (real->is_read) throw Unsupported("a size or a setting that is read from a tensor");
  for (int source : real->sources) program.signature.arguments[source] = reals[source];
  return real->value;
}

}  // namespace strain::compiler
