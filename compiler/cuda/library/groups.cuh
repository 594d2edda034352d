// Reductions and scans over a group of threads: one warp, or a whole block. Every thread of the
// group must call them. A block needs 8 bytes of shared memory for each warp.
constexpr u32 whole_warp = 0xffffffff;

// Every thread gets the total.
template <int Threads, typename T, typename Join>
DEVICE T group_reduce(T value, Join join) {
#pragma unroll
  for (int distance = 16; distance > 0; distance /= 2)
    value = join(value, (T)__shfl_xor_sync(whole_warp, +value, distance));
  if (Threads == 32) return value;

  T* const of_warps = (T*)shared_memory();
  if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = value;
  __syncthreads();
  value = of_warps[0];
  for (int warp = 1; warp < Threads / 32; ++warp) value = join(value, of_warps[warp]);
  __syncthreads();
  return value;
}

// Returns `carry` joined with the values up to this thread's, and joins all of them to `carry`.
template <int Threads, typename T, typename Join>
DEVICE T group_scan(T value, T& carry, Join join) {
#pragma unroll
  for (u32 distance = 1; distance < 32; distance *= 2) {
    const T earlier = (T)__shfl_up_sync(whole_warp, +value, distance);
    if (threadIdx.x % 32 >= distance) value = join(earlier, value);
  }
  T before = carry;
  if (Threads == 32) {
    carry = join(carry, (T)__shfl_sync(whole_warp, +value, 31));
    return join(before, value);
  }

  T* const of_warps = (T*)shared_memory();
  if (threadIdx.x % 32 == 31) of_warps[threadIdx.x / 32] = value;
  __syncthreads();
  for (u32 warp = 0; warp < Threads / 32; ++warp) {
    if (warp == threadIdx.x / 32) before = carry;
    carry = join(carry, of_warps[warp]);
  }
  __syncthreads();
  return join(before, value);
}
