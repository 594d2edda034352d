// The element types, as rows of data, and reading and writing single elements of them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>

namespace strain {

/// In the order of dtype_table.
enum class DType : uint8_t {
  Bool,
  U8,
  I8,
  I16,
  I32,
  I64,
  F16,
  BF16,
  F32,
  F64,
  F8E4M3,
  F8E5M2,
  C64,
  C128,
};

struct DTypeRow {
  enum class Class : uint8_t { Bool, Unsigned, Signed, Floating, Complex };

  std::string_view name;
  /// As in `torch.NAME`.
  std::array<std::string_view, 2> in_torch;
  std::string_view in_safetensors;
  Class kind;
  int bytes;
  /// These three are of a float, or of each part of a complex number.
  int exponent_bits = 0;
  int fraction_bits = 0;
  /// Without, the highest exponent holds numbers too, and only all ones is NaN.
  bool has_infinity = true;
};

inline constexpr auto dtype_table = [] {
  using enum DTypeRow::Class;
  return std::to_array<DTypeRow>({
      {"bool", {"bool"}, "BOOL", Bool, 1},
      {"u8", {"uint8"}, "U8", Unsigned, 1},
      {"i8", {"int8"}, "I8", Signed, 1},
      {"i16", {"int16", "short"}, "I16", Signed, 2},
      {"i32", {"int32", "int"}, "I32", Signed, 4},
      {"i64", {"int64", "long"}, "I64", Signed, 8},
      {"f16", {"float16", "half"}, "F16", Floating, 2, 5, 10},
      {"bf16", {"bfloat16"}, "BF16", Floating, 2, 8, 7},
      {"f32", {"float32", "float"}, "F32", Floating, 4, 8, 23},
      {"f64", {"float64", "double"}, "F64", Floating, 8, 11, 52},
      {"float8_e4m3fn", {"float8_e4m3fn"}, "F8_E4M3", Floating, 1, 4, 3, false},
      {"float8_e5m2", {"float8_e5m2"}, "F8_E5M2", Floating, 1, 5, 2},
      {"complex64", {"complex64", "cfloat"}, "C64", Complex, 8, 8, 23},
      {"complex128", {"complex128", "cdouble"}, "C128", Complex, 16, 11, 52},
  });
}();

/// The first `Count` of the table.
template <size_t Count>
inline constexpr auto first_dtypes = [] {
  std::array<DType, Count> dtypes{};
  for (size_t i = 0; i < Count; ++i) dtypes[i] = static_cast<DType>(i);
  return dtypes;
}();
inline constexpr auto all_dtypes = first_dtypes<dtype_table.size()>;
/// Those that need no extension (graph/extensions.h). Only their names are reserved words.
inline constexpr auto basic_dtypes = first_dtypes<10>;

constexpr const DTypeRow& row_of(DType dtype) { return dtype_table[static_cast<size_t>(dtype)]; }
constexpr std::string_view name_of(DType dtype) { return row_of(dtype).name; }
constexpr int64_t size_of(DType dtype) { return row_of(dtype).bytes; }
std::optional<DType> dtype_named(std::string_view name);

constexpr bool is_basic(DType dtype) { return dtype <= basic_dtypes.back(); }
constexpr bool is_floating(DType dtype) { return row_of(dtype).kind == DTypeRow::Class::Floating; }
constexpr bool is_complex(DType dtype) { return row_of(dtype).kind == DTypeRow::Class::Complex; }
/// Whether its arithmetic rounds.
constexpr bool is_inexact(DType dtype) { return is_floating(dtype) || is_complex(dtype); }
constexpr bool is_integer(DType dtype) { return dtype != DType::Bool && !is_inexact(dtype); }
constexpr bool is_half(DType dtype) { return is_floating(dtype) && size_of(dtype) == 2; }

/// A complex element is two floating parts, the real one first. Any other is its own one part.
constexpr int64_t parts_in(DType dtype) { return is_complex(dtype) ? 2 : 1; }
constexpr DType part_of(DType dtype) {
  if (!is_complex(dtype)) return dtype;
  return size_of(dtype) == 2 * size_of(DType::F32) ? DType::F32 : DType::F64;
}

/// One part's value. An i64 does not fit in a double, so integers are kept apart.
using Number = std::variant<bool, int64_t, double>;

/// The limits of bool or an integer dtype.
int64_t lowest_integer(DType dtype);
int64_t highest_integer(DType dtype);

/// These three are of an inexact dtype's parts. Epsilon is the distance from 1 to the next value.
double largest_finite(DType dtype);
double smallest_normal(DType dtype);
constexpr double epsilon_of(DType dtype) {
  return 1 / static_cast<double>(int64_t{1} << row_of(dtype).fraction_bits);
}

/// Conversions round to nearest, ties to even.
float from_f16_bits(uint16_t bits);
float from_bf16_bits(uint16_t bits);
uint16_t to_f16_bits(float value);
uint16_t to_bf16_bits(float value);

/// `value` as a part of an inexact dtype holds it. Narrower types round through f32, as ATen's do.
double round_to(DType dtype, double value);

double as_double(Number number);

/// `dtype` must not be complex. `address` needs no alignment.
Number load_element(DType dtype, const std::byte* address);

/// Integers wrap, and a complex element gets the imaginary part 0. A double stored in an integer
/// dtype must be within i64's range.
void store_element(DType dtype, std::byte* address, Number number);

}  // namespace strain
