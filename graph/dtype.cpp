#include "graph/dtype.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <stdexcept>

namespace strain {
namespace {

template <typename T>
T load(const std::byte* address) {
  T value;
  std::memcpy(&value, address, sizeof(T));
  return value;
}

template <typename T>
void store(std::byte* address, T value) {
  std::memcpy(address, &value, sizeof(T));
}

int bias_of(const DTypeRow& row) { return (1 << (row.exponent_bits - 1)) - 1; }

/// Of the bits below the sign.
int largest_finite_code(const DTypeRow& row) {
  const int all_ones = (1 << (row.exponent_bits + row.fraction_bits)) - 1;
  return all_ones - (row.has_infinity ? 1 << row.fraction_bits : 1);
}

double from_byte(const DTypeRow& row, uint8_t bits) {
  const int code = bits & 0x7f;
  const int exponent = code >> row.fraction_bits;
  const int digits = code - (std::max(exponent - 1, 0) << row.fraction_bits);
  double magnitude = std::ldexp(digits, std::max(exponent, 1) - bias_of(row) - row.fraction_bits);
  if (code > largest_finite_code(row)) {
    const bool is_infinite = row.has_infinity && code == largest_finite_code(row) + 1;
    magnitude = is_infinite ? std::numeric_limits<double>::infinity() : std::nan("");
  }
  return bits == code ? magnitude : -magnitude;
}

uint8_t to_byte(const DTypeRow& row, float value) {
  const int sign = std::signbit(value) ? 0x80 : 0;
  if (std::isnan(value)) return sign | 0x7f;
  const int overflow = largest_finite_code(row) + 1;
  if (std::isinf(value)) return sign | overflow;
  const int exponent = std::max(std::ilogb(value), 1 - bias_of(row));
  const auto digits = std::lrint(std::ldexp(std::fabs(value), row.fraction_bits - exponent));
  return sign |
         std::min<int64_t>(digits + ((exponent + bias_of(row) - 1) << row.fraction_bits), overflow);
}

double load_float(DType dtype, const std::byte* address) {
  if (dtype == DType::F32) return load<float>(address);
  if (dtype == DType::F64) return load<double>(address);
  if (dtype == DType::F16) return from_f16_bits(load<uint16_t>(address));
  if (dtype == DType::BF16) return from_bf16_bits(load<uint16_t>(address));
  return from_byte(row_of(dtype), load<uint8_t>(address));
}

void store_float(DType dtype, std::byte* address, double value) {
  if (dtype == DType::F64) return store(address, value);
  const auto single = static_cast<float>(value);
  if (dtype == DType::F32) return store(address, single);
  if (dtype == DType::F16) return store(address, to_f16_bits(single));
  if (dtype == DType::BF16) return store(address, to_bf16_bits(single));
  store(address, to_byte(row_of(dtype), single));
}

static_assert(std::ranges::all_of(all_dtypes,
                                  [](DType dtype) {
                                    return is_basic(dtype) || is_complex(dtype) ||
                                           (is_floating(dtype) && size_of(dtype) == 1);
                                  }),
              "a new width of element needs its loads and stores");

}  // namespace

std::optional<DType> dtype_named(std::string_view name) {
  for (DType dtype : all_dtypes) {
    if (name_of(dtype) == name) return dtype;
  }
  return std::nullopt;
}

int64_t lowest_integer(DType dtype) {
  return row_of(dtype).kind == DTypeRow::Class::Signed ? -highest_integer(dtype) - 1 : 0;
}

int64_t highest_integer(DType dtype) {
  if (dtype == DType::Bool) return 1;
  const int64_t highest = std::numeric_limits<int64_t>::max() >> (64 - 8 * size_of(dtype));
  return row_of(dtype).kind == DTypeRow::Class::Unsigned ? 2 * highest + 1 : highest;
}

double largest_finite(DType dtype) {
  static constexpr auto largest = [] {
    std::array<double, all_dtypes.size()> values{};
    for (size_t i = 0; i < values.size(); ++i) {
      const DTypeRow& row = dtype_table[i];
      values[i] = (2 - epsilon_of(all_dtypes[i]) * (row.has_infinity ? 1 : 2));
      for (int left = (1 << row.exponent_bits) / 2 - (row.has_infinity ? 1 : 0); left > 0; --left)
        values[i] *= 2;
    }
    return values;
  }();
  return largest[static_cast<size_t>(dtype)];
}

double smallest_normal(DType dtype) { return std::ldexp(1, 1 - bias_of(row_of(dtype))); }

float from_f16_bits(uint16_t bits) {
  const uint32_t sign = static_cast<uint32_t>(bits & 0x8000) << 16;
  const uint32_t rest = static_cast<uint32_t>(bits & 0x7fff) << 13;
  if ((bits & 0x7c00) == 0x7c00) return std::bit_cast<float>(sign | 0x7f800000 | rest);
  // Scaling fixes the exponent's bias, and normalizes subnormals on the way.
  return std::bit_cast<float>(sign | rest) * 0x1p112F;
}

float from_bf16_bits(uint16_t bits) {
  return std::bit_cast<float>(static_cast<uint32_t>(bits) << 16);
}

uint16_t to_f16_bits(float value) {
  const uint16_t sign = std::signbit(value) ? 0x8000 : 0;
  const float magnitude = std::fabs(value);
  if (std::isnan(value)) return sign | 0x7e00;
  if (magnitude >= 65520) return sign | 0x7c00;
  if (magnitude < 0x1p-14F) return sign | static_cast<uint16_t>(std::lrint(magnitude * 0x1p24F));
  const uint32_t bits = std::bit_cast<uint32_t>(magnitude) - (112U << 23);
  return sign | static_cast<uint16_t>((bits + 0xfff + ((bits >> 13) & 1)) >> 13);
}

uint16_t to_bf16_bits(float value) {
  if (std::isnan(value)) return std::signbit(value) ? 0xffc0 : 0x7fc0;
  const auto bits = std::bit_cast<uint32_t>(value);
  return static_cast<uint16_t>((bits + 0x7fff + ((bits >> 16) & 1)) >> 16);
}

double round_to(DType dtype, double value) {
  dtype = part_of(dtype);
  if (dtype == DType::F64) return value;
  const auto single = static_cast<float>(value);
  if (dtype == DType::F32 || !is_floating(dtype)) return single;
  if (dtype == DType::F16) return from_f16_bits(to_f16_bits(single));
  if (dtype == DType::BF16) return from_bf16_bits(to_bf16_bits(single));
  return from_byte(row_of(dtype), to_byte(row_of(dtype), single));
}

double as_double(Number number) {
  return std::visit([](auto value) { return static_cast<double>(value); }, number);
}

Number load_element(DType dtype, const std::byte* address) {
  static_assert(std::endian::native == std::endian::little);
  const auto load_bits = [&] {
    uint64_t bits = 0;
    std::memcpy(&bits, address, size_of(dtype));
    return static_cast<int64_t>(bits);
  };
  const int64_t unused_bits = 64 - 8 * size_of(dtype);
  switch (row_of(dtype).kind) {
    case DTypeRow::Class::Bool: return load<uint8_t>(address) != 0;
    case DTypeRow::Class::Unsigned: return load_bits();
    case DTypeRow::Class::Signed: return load_bits() << unused_bits >> unused_bits;
    case DTypeRow::Class::Floating: return load_float(dtype, address);
    case DTypeRow::Class::Complex: break;
  }
  throw std::logic_error("a complex element is read part by part");
}

void store_element(DType dtype, std::byte* address, Number number) {
  switch (row_of(dtype).kind) {
    case DTypeRow::Class::Bool: return store<uint8_t>(address, as_double(number) != 0);
    case DTypeRow::Class::Unsigned:
    case DTypeRow::Class::Signed: {
      const auto integer = std::visit([](auto one) { return static_cast<int64_t>(one); }, number);
      std::memcpy(address, &integer, size_of(dtype));
      return;
    }
    case DTypeRow::Class::Complex:
      store_float(part_of(dtype), address + size_of(part_of(dtype)), 0);
      [[fallthrough]];
    case DTypeRow::Class::Floating: return store_float(part_of(dtype), address, as_double(number));
  }
}

}  // namespace strain
