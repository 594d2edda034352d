// One block finds the stable sorting order of one row. NaN is the largest key.
template <typename Key>
DEVICE bool is_below(Key a, Key b) {
  return a < b || (b != b && a == a);
}

// Ties go by position, which makes any sorting network stable.
template <bool Descending, typename Key>
DEVICE bool comes_first(const Key* keys, i64 a, i64 b) {
  if (is_below(keys[a], keys[b])) return !Descending;
  return is_below(keys[b], keys[a]) ? Descending : a < b;
}

// A bitonic network in which every comparison ascends, so the length need not be a power of two.
// A row of up to Capacity keys is sorted in shared memory, at 16 bytes for each.
template <bool Descending, int Capacity, typename Key>
DEVICE void sort_row(const Key* keys, i64* result, i64 length) {
  const bool is_staged = length <= Capacity;
  i64* const order = is_staged ? (i64*)shared_memory() : result;
  Key* const staged_keys = (Key*)shared_memory() + Capacity;
  for (i64 i = threadIdx.x; i < length; i += blockDim.x) {
    order[i] = i;
    if (is_staged) staged_keys[i] = keys[i];
  }
  if (is_staged) keys = staged_keys;
  __syncthreads();

  for (i64 run = 1; run < length; run *= 2) {
    for (i64 distance = run; distance > 0; distance /= 2) {
      for (i64 i = threadIdx.x; i < length; i += blockDim.x) {
        const i64 partner = i ^ (distance == run ? 2 * run - 1 : distance);
        if (partner < i || partner >= length) continue;
        const i64 first = order[i];
        const i64 second = order[partner];
        if (comes_first<Descending>(keys, first, second)) continue;
        order[i] = second;
        order[partner] = first;
      }
      __syncthreads();
    }
  }
  for (i64 i = threadIdx.x; is_staged && i < length; i += blockDim.x) result[i] = order[i];
}
