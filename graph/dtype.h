// The ten element types, and reading and writing single elements of them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>

namespace strain {

enum class DType : uint8_t { Bool, U8, I8, I16, I32, I64, F16, BF16, F32, F64 };

inline constexpr std::array all_dtypes = {DType::Bool, DType::U8,  DType::I8,  DType::I16,
                                          DType::I32,  DType::I64, DType::F16, DType::BF16,
                                          DType::F32,  DType::F64};

/// One element's value. An i64 does not fit in a double, so integers are kept apart.
using Number = std::variant<bool, int64_t, double>;

std::string_view name_of(DType dtype);
std::optional<DType> dtype_named(std::string_view name);
int64_t size_of(DType dtype);

constexpr bool is_floating(DType dtype) { return dtype >= DType::F16; }
constexpr bool is_integer(DType dtype) { return dtype != DType::Bool && !is_floating(dtype); }
constexpr bool is_half(DType dtype) { return dtype == DType::F16 || dtype == DType::BF16; }

/// The limits of bool or an integer dtype.
int64_t lowest_integer(DType dtype);
int64_t highest_integer(DType dtype);

/// The largest finite value of a floating dtype, and the distance from 1 to the next value.
double largest_finite(DType dtype);
double epsilon_of(DType dtype);

/// Conversions round to nearest, ties to even.
float from_f16_bits(uint16_t bits);
float from_bf16_bits(uint16_t bits);
uint16_t to_f16_bits(float value);
uint16_t to_bf16_bits(float value);

/// `value` as a floating dtype holds it. Half types round through f32, as ATen's do.
double round_to(DType dtype, double value);

double as_double(Number number);

/// `address` needs no alignment.
Number load_element(DType dtype, const std::byte* address);

/// Integers wrap. A double stored in an integer dtype must be within i64's range.
void store_element(DType dtype, std::byte* address, Number number);

}  // namespace strain
