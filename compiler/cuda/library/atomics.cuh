// `*address = join(*address, value)` as one step, for what has no instruction of its own. An
// element of under 4 bytes is swapped with its whole word, so its buffer ends on a word.
template <typename Word, typename T, typename Join>
DEVICE void atomic_join(T* address, T value, Join join) {
  const u64 within = (u64)address % sizeof(Word);
  Word* const word = (Word*)((char*)address - within);
  for (Word seen = *(volatile Word*)word;;) {
    Word wanted = seen;
    T element;
    memcpy(&element, (char*)&wanted + within, sizeof element);
    element = join(element, value);
    memcpy((char*)&wanted + within, &element, sizeof element);
    const Word found = atomicCAS(word, seen, wanted);
    if (found == seen) return;
    seen = found;
  }
}
