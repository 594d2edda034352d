// Consecutive elements that move in accesses of up to 16 bytes.
template <typename T, int Lanes>
struct alignas(sizeof(T) * Lanes < 16 ? sizeof(T) * Lanes : 16) Pack {
  T lane[Lanes];
};

// Without Guarded, the compiler has proved the address to be aligned.
constexpr bool Guarded = true;
constexpr bool Aligned = false;

template <int Lanes, bool IsGuarded, typename T>
DEVICE bool moves_whole(const T* address, int count) {
  return count == Lanes && (!IsGuarded || (u64)address % alignof(Pack<T, Lanes>) == 0);
}

// NVVM forgets that the first byte of a word has a neighbour, once something is added to it. So it
// is kept from seeing where the bytes come from.
template <typename T, int Lanes>
DEVICE Pack<T, Lanes> with_bytes_apart(Pack<T, Lanes> pack) {
#ifdef __CUDACC__
  if constexpr (sizeof(T) == 1) {
#pragma unroll
    for (T& lane : pack.lane) {
      i16 wide = lane;
      asm("" : "+h"(wide));
      lane = (T)wide;
    }
  }
#endif
  return pack;
}

template <int Lanes, bool IsGuarded, typename T>
DEVICE Pack<T, Lanes> load_pack(const T* from, int count) {
  if (moves_whole<Lanes, IsGuarded>(from, count))
    return with_bytes_apart(*(const Pack<T, Lanes>*)from);
  Pack<T, Lanes> pack = {};
#pragma unroll
  for (int lane = 0; lane < Lanes; ++lane) {
    if (lane < count) pack.lane[lane] = from[lane];
  }
  return pack;
}

template <int Lanes, bool IsGuarded, typename T>
DEVICE void store_pack(T* to, int count, const Pack<T, Lanes>& pack) {
  if (moves_whole<Lanes, IsGuarded>(to, count)) {
    *(Pack<T, Lanes>*)to = pack;
    return;
  }
#pragma unroll
  for (int lane = 0; lane < Lanes; ++lane) {
    if (lane < count) to[lane] = pack.lane[lane];
  }
}
