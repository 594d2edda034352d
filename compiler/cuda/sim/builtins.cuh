// CUDA's built-ins for a host compiler, on top of compiler/cuda/sim/simt.h. It goes before a
// module's source, and includes nothing, since headers would take longer than the kernels.
#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(threads)
#define __syncthreads() simt_barrier(__LINE__)

struct SimtDimension {
  unsigned x;
};

extern "C" {
extern SimtDimension simt_thread_index, simt_block_index, simt_block_size;
void simt_barrier(int line);
unsigned long long simt_shuffle(unsigned long long value, unsigned source_lane, int line);
void simt_begin_atomic();
void simt_end_atomic();
void* simt_shared_memory();
float simt_widen_f16(unsigned bits);
unsigned simt_narrow_to_f16(float value);
}

#define threadIdx simt_thread_index
#define blockIdx simt_block_index
#define blockDim simt_block_size
#define shared_memory simt_shared_memory
#define widen_f16 simt_widen_f16
#define narrow_to_f16 simt_narrow_to_f16
#define memcpy __builtin_memcpy

#define __int_as_float(x) __builtin_bit_cast(float, (int)(x))
#define __float_as_int(x) __builtin_bit_cast(int, (float)(x))
#define __longlong_as_double(x) __builtin_bit_cast(double, (long long)(x))
#define __double_as_longlong(x) __builtin_bit_cast(long long, (double)(x))

template <typename T>
T simt_shuffle_value(T value, unsigned source_lane, int line) {
  unsigned long long bits = 0;
  memcpy(&bits, &value, sizeof value);
  bits = simt_shuffle(bits, source_lane, line);
  memcpy(&value, &bits, sizeof value);
  return value;
}

// The mask is always the whole warp's.
#define __shfl_sync(mask, value, lane) simt_shuffle_value(value, lane, __LINE__)
#define __shfl_xor_sync(mask, value, bits) __shfl_sync(mask, value, threadIdx.x % 32 ^ (bits))
#define __shfl_up_sync(mask, value, distance) \
  __shfl_sync(mask, value, threadIdx.x % 32 - (threadIdx.x % 32 < (distance) ? 0 : (distance)))

template <typename T>
T atomicAdd(T* address, T value) {
  simt_begin_atomic();
  const T found = *address;
  *address = found + value;
  simt_end_atomic();
  return found;
}

template <typename T>
T atomicCAS(T* address, T expected, T wanted) {
  simt_begin_atomic();
  const T found = *address;
  *address = found == expected ? wanted : found;
  simt_end_atomic();
  return found;
}

// The host's C library stands in for CUDA's.
#define SIMT_UNARY(name)                   \
  extern "C" double name(double) noexcept; \
  extern "C" float name##f(float) noexcept;
#define SIMT_BINARY(name)                          \
  extern "C" double name(double, double) noexcept; \
  extern "C" float name##f(float, float) noexcept;
// clang-format off
SIMT_UNARY(fabs) SIMT_UNARY(sqrt) SIMT_UNARY(floor) SIMT_UNARY(ceil) SIMT_UNARY(rint)
SIMT_UNARY(trunc) SIMT_UNARY(exp) SIMT_UNARY(exp2) SIMT_UNARY(expm1) SIMT_UNARY(log)
SIMT_UNARY(log2) SIMT_UNARY(log10) SIMT_UNARY(log1p) SIMT_UNARY(sin) SIMT_UNARY(cos)
SIMT_UNARY(tan) SIMT_UNARY(asin) SIMT_UNARY(acos) SIMT_UNARY(atan) SIMT_UNARY(sinh)
SIMT_UNARY(cosh) SIMT_UNARY(tanh) SIMT_UNARY(asinh) SIMT_UNARY(acosh) SIMT_UNARY(atanh)
SIMT_UNARY(erf) SIMT_UNARY(erfc) SIMT_UNARY(lgamma) SIMT_UNARY(j0) SIMT_UNARY(j1)
SIMT_BINARY(fmod) SIMT_BINARY(pow) SIMT_BINARY(atan2) SIMT_BINARY(hypot) SIMT_BINARY(copysign)
extern "C" double fma(double, double, double) noexcept;
// clang-format on
extern "C" float fmaf(float, float, float) noexcept;

// Calls a kernel on arguments as a launch gives them: a pointer to each.
template <typename... Parameters>
void simt_invoke(void (*kernel)(Parameters...), void** arguments) {
  struct Call {
    // Unlike parentheses, the braces below evaluate from left to right.
    Call(void (*kernel)(Parameters...), Parameters... values) { kernel(values...); }
  };
  Call{kernel, *(Parameters*)*arguments++...};
}
