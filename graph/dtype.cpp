#include "graph/dtype.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace strain {
namespace {

constexpr std::array<std::string_view, 10> names = {"bool", "u8",  "i8",   "i16", "i32",
                                                    "i64",  "f16", "bf16", "f32", "f64"};
constexpr std::array<int64_t, 10> sizes = {1, 1, 1, 2, 4, 8, 2, 2, 4, 8};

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

}  // namespace

std::string_view name_of(DType dtype) { return names[static_cast<size_t>(dtype)]; }

std::optional<DType> dtype_named(std::string_view name) {
  for (DType dtype : all_dtypes) {
    if (name_of(dtype) == name) return dtype;
  }
  return std::nullopt;
}

int64_t size_of(DType dtype) { return sizes[static_cast<size_t>(dtype)]; }

int64_t lowest_integer(DType dtype) {
  return dtype == DType::Bool || dtype == DType::U8 ? 0 : -highest_integer(dtype) - 1;
}

int64_t highest_integer(DType dtype) {
  if (dtype == DType::Bool) return 1;
  if (dtype == DType::U8) return 255;
  return std::numeric_limits<int64_t>::max() >> (64 - 8 * size_of(dtype));
}

double largest_finite(DType dtype) {
  if (dtype == DType::F16) return 65504;
  if (dtype == DType::BF16) return from_bf16_bits(0x7f7f);
  if (dtype == DType::F32) return std::numeric_limits<float>::max();
  return std::numeric_limits<double>::max();
}

double epsilon_of(DType dtype) {
  if (dtype == DType::F16) return 0x1p-10;
  if (dtype == DType::BF16) return 0x1p-7;
  return dtype == DType::F32 ? 0x1p-23 : 0x1p-52;
}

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
  if (dtype == DType::F64) return value;
  const auto single = static_cast<float>(value);
  if (dtype == DType::F16) return from_f16_bits(to_f16_bits(single));
  if (dtype == DType::BF16) return from_bf16_bits(to_bf16_bits(single));
  return single;
}

double as_double(Number number) {
  return std::visit([](auto value) { return static_cast<double>(value); }, number);
}

Number load_element(DType dtype, const std::byte* address) {
  switch (dtype) {
    case DType::Bool: return load<uint8_t>(address) != 0;
    case DType::U8: return int64_t{load<uint8_t>(address)};
    case DType::I8: return int64_t{load<int8_t>(address)};
    case DType::I16: return int64_t{load<int16_t>(address)};
    case DType::I32: return int64_t{load<int32_t>(address)};
    case DType::I64: return load<int64_t>(address);
    case DType::F16: return double{from_f16_bits(load<uint16_t>(address))};
    case DType::BF16: return double{from_bf16_bits(load<uint16_t>(address))};
    case DType::F32: return double{load<float>(address)};
    case DType::F64: break;
  }
  return load<double>(address);
}

void store_element(DType dtype, std::byte* address, Number number) {
  if (is_integer(dtype)) {
    const auto integer = std::visit([](auto value) { return static_cast<int64_t>(value); }, number);
    static_assert(std::endian::native == std::endian::little);
    std::memcpy(address, &integer, size_of(dtype));
    return;
  }
  const double value = as_double(number);
  switch (dtype) {
    case DType::Bool: return store<uint8_t>(address, value != 0);
    case DType::F16: return store(address, to_f16_bits(static_cast<float>(value)));
    case DType::BF16: return store(address, to_bf16_bits(static_cast<float>(value)));
    case DType::F32: return store(address, static_cast<float>(value));
    default: return store(address, value);
  }
}

}  // namespace strain
