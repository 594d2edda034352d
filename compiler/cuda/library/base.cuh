// What every generated kernel may use. A module is one file that includes nothing.
#ifndef KERNEL
#define KERNEL extern "C" __global__
#endif
#define DEVICE static __device__ __forceinline__

using u8 = unsigned char;
using i8 = signed char;
using i16 = short;
using i32 = int;
using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;
// These two are only stored and converted, so they are kept as their bits.
using f16 = unsigned short;
using bf16 = unsigned short;

// A simulator has its own forms of these three.
#ifdef __CUDACC__
DEVICE f32 widen_f16(f16 bits) {
  f32 value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

DEVICE f16 narrow_to_f16(f32 value) {
  f16 bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}

DEVICE void* shared_memory() {
  extern __shared__ __align__(16) char shared_bytes[];
  return shared_bytes;
}
#endif

DEVICE f32 widen_bf16(bf16 bits) { return __int_as_float((i32)((u32)bits << 16)); }

// To nearest, ties to even: the bit that would be last decides which way a tie is pushed.
DEVICE bf16 narrow_to_bf16(f32 value) {
  const u32 bits = __float_as_int(value);
  return value != value ? 0x7fc0 : (bf16)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

// These two propagate NaN, and give the first of equal operands.
template <typename T>
DEVICE T minimum(T a, T b) {
  return b < a || b != b ? b : a;
}

template <typename T>
DEVICE T maximum(T a, T b) {
  return a < b || b != b ? b : a;
}

#ifdef __CUDACC__
// For sm_90 and later, ptxas before 13.4 joins two minima or maxima into one instruction, and drops
// a negation of its operand (pytorch#190973). With the sign bit flipped, no operand is a negation.
// In 64 bits there is no such instruction, but NVVM would narrow what it can see through.
#define EXTREMUM(name, instruction)                                                    \
  template <>                                                                          \
  __device__ __forceinline__ i32 name(i32 a, i32 b) {                                  \
    constexpr u32 sign = 1u << 31;                                                     \
    u32 result;                                                                        \
    asm(instruction ".u32 %0, %1, %2;" : "=r"(result) : "r"(a ^ sign), "r"(b ^ sign)); \
    return (i32)(result ^ sign);                                                       \
  }                                                                                    \
  template <>                                                                          \
  __device__ __forceinline__ i64 name(i64 a, i64 b) {                                  \
    asm(instruction ".s64 %0, %0, %1;" : "+l"(a) : "l"(b));                            \
    return a;                                                                          \
  }
EXTREMUM(minimum, "min")
EXTREMUM(maximum, "max")
#endif

// Python's // and %, by a positive divisor.
template <typename T>
DEVICE T floor_div(T a, T b) {
  return a / b - (a % b < 0);
}

template <typename T>
DEVICE T floor_mod(T a, T b) {
  return a % b + (a % b < 0 ? b : 0);
}

// C's / and %, defined for every divisor.
template <typename T>
DEVICE T quotient(T a, T b) {
  if ((i64)b == -1) return (T)(0 - (u64)a);
  return b == 0 ? a : (T)(a / b);
}

template <typename T>
DEVICE T rest(T a, T b) {
  return b == 0 || (i64)b == -1 ? 0 : (T)(a % b);
}

// Wraps. A negative exponent gives the truncated reciprocal.
template <typename T>
DEVICE T power(T base, T exponent) {
  if ((i64)exponent < 0 && base != 1 && (i64)base != -1) return 0;
  u64 result = 1;
  u64 square = (i64)base;
  for (u64 bits = (i64)exponent; bits != 0; bits >>= 1, square *= square) {
    if ((bits & 1) != 0) result *= square;
  }
  return (T)result;
}

DEVICE i64 checked(i64 index, i64 limit, int* failed) {
  if ((u64)index < (u64)limit) return index;
  *failed = 1;
  return 0;
}
