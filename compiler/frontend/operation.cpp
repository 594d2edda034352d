#include "compiler/frontend/operation.h"

#include <algorithm>

#include "compiler/errors.h"

namespace strain::compiler {
namespace {

template <typename T>
const T& as(const Operand& operand) {
  if (operand.is<Real>() && operand.get_if<Real>()->is_read && !operand.is<T>())
    throw Unsupported("a size or a setting that is read from a tensor");
  require(operand.is<T>(), "an argument is of the wrong kind");
  return std::get<T>(operand.value);
}

int wrap_dimension(int64_t dimension, int rank) {
  rank = std::max(rank, 1);
  require(dimension >= -rank && dimension < rank, "a dimension is out of range");
  return static_cast<int>(dimension < 0 ? dimension + rank : dimension);
}

}  // namespace

const Operand& Operation::operator[](std::string_view name) const {
  static const Operand none;
  for (const auto& [given, operand] : arguments_) {
    if (given == name) return operand;
  }
  return none;
}

Operation Operation::with(std::string_view name, Operand operand) const {
  Arguments arguments = arguments_;
  std::erase_if(arguments, [name](const auto& argument) { return argument.first == name; });
  arguments.emplace_back(name, std::move(operand));
  return {trace, std::move(arguments)};
}

const Tensor& Operation::tensor(std::string_view name) const {
  const Operand& operand = (*this)[name];
  if (!operand.is<Tensor>() && has(name)) throw Unsupported("a number in place of a tensor");
  return as<Tensor>(operand);
}

std::vector<Tensor> Operation::tensors(std::string_view name) const {
  std::vector<Tensor> items;
  for (const Operand& item : as<Operand::List>((*this)[name])) items.push_back(as<Tensor>(item));
  return items;
}

Expr Operation::scalar(std::string_view name, DType dtype, double otherwise) const {
  return has(name) ? cast(read(name), dtype) : constant(trace.program, dtype, otherwise);
}

Index Operation::index(std::string_view name, const Index& otherwise) const {
  return has(name) ? as<Index>((*this)[name]) : otherwise;
}

Indices Operation::indices(std::string_view name) const {
  if (!has(name)) return {};
  if (const auto* single = (*this)[name].get_if<Index>()) return {*single};
  Indices items;
  for (const Operand& item : as<Operand::List>((*this)[name])) items.push_back(as<Index>(item));
  return items;
}

std::vector<int64_t> Operation::integers(std::string_view name, int count,
                                         int64_t otherwise) const {
  std::vector<int64_t> values;
  for (const Index& item : indices(name)) values.push_back(assume.fix(item));
  if (values.size() <= 1) values.resize(count, values.empty() ? otherwise : int64_t{values[0]});
  require(std::ssize(values) == count, "a list has the wrong length");
  return values;
}

Indices Operation::shape(std::string_view name) const {
  Indices sizes = indices(name);
  for (Index& size : sizes) size = assume.settle(size);
  return sizes;
}

int64_t Operation::integer(std::string_view name, int64_t otherwise) const {
  return assume.fix(index(name, otherwise));
}

double Operation::real(std::string_view name, double otherwise) const {
  return has(name) ? as_double(trace.fix((*this)[name])) : otherwise;
}

bool Operation::flag(std::string_view name, bool otherwise) const {
  return has(name) ? as<bool>((*this)[name]) : otherwise;
}

std::string_view Operation::text(std::string_view name, std::string_view otherwise) const {
  return has(name) ? as<std::string>((*this)[name]) : otherwise;
}

DType Operation::dtype(DType otherwise) const {
  return has("dtype") ? as<DType>((*this)["dtype"]) : otherwise;
}

MemoryFormat Operation::memory_format(MemoryFormat otherwise) const {
  const std::string_view name = text("memory_format");
  if (name.empty()) return otherwise;
  if (name.starts_with("preserve")) return MemoryFormat::Preserve;
  if (name.starts_with("contiguous")) return MemoryFormat::Contiguous;
  if (name.starts_with("channels_last")) return MemoryFormat::ChannelsLast;
  throw Unsupported("an unknown memory format");
}

int Operation::dimension(std::string_view name, int rank, int otherwise) const {
  return wrap_dimension(integer(name, otherwise), rank);
}

std::vector<int> Operation::dimensions(std::string_view name, int rank) const {
  std::vector<int> wrapped;
  for (const Index& item : indices(name)) wrapped.push_back(wrap_dimension(assume.fix(item), rank));
  return wrapped;
}

}  // namespace strain::compiler
