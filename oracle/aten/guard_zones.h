// Eager LibTorch overruns its own buffers on a few valid graphs. Left alone, that would spoil the
// expectation of some later graph, so the reference stops at once and is reported as the culprit.
#pragma once

#include "oracle/aten/tensors.h"

namespace strain::aten {

/// From now on, each tensor's storage starts out filled, and has a zone on both sides that is
/// checked when it is freed.
void install_guard_zones();

/// While this is on, each new storage has pages of its own, far from all others, so that reading
/// past it ends the process too. That costs system calls.
void fence_new_buffers(bool is_on);

/// While it lives, an operator that asks for a larger buffer throws.
class BufferLimit {
 public:
  explicit BufferLimit(size_t bytes);
  BufferLimit(const BufferLimit&) = delete;
  BufferLimit& operator=(const BufferLimit&) = delete;
  ~BufferLimit();

 private:
  size_t before_;
};

/// The byte that new buffers hold. Every float reads the declared run's as NaN. The shadow runs
/// have another, so that the runs disagree on whatever eager computes from memory that it never
/// wrote.
enum class Fill : uint8_t { Declared = 0xFF, Shadow = 0x5A };

/// While it lives, new buffers hold Fill::Shadow.
class ShadowFill {
 public:
  ShadowFill();
  ShadowFill(const ShadowFill&) = delete;
  ShadowFill& operator=(const ShadowFill&) = delete;
  ~ShadowFill();

 private:
  Fill before_;
};

/// Aborts the process if a zone of one of these tensors has been written to.
void check_guard_zones(const Stack& values);

}  // namespace strain::aten
