#include "compiler/cuda/sim/simt.h"

#include <fmt/format.h>

#include <bit>
#include <cstring>
#include <numeric>
#include <utility>
#include <vector>

#include "compiler/cuda/sim/block_runner.h"
#include "compiler/cuda/sim/shared_memory.h"
#include "compiler/errors.h"
#include "compiler/runtime/memory.h"

// Kernels read these as threadIdx.x, blockIdx.x and blockDim.x.
extern "C" {
unsigned simt_thread_index = 0;
unsigned simt_block_index = 0;
unsigned simt_block_size = 0;
}

namespace strain::compiler::cuda {
namespace {

constexpr int64_t max_blocks = (int64_t{1} << 31) - 1;
constexpr size_t widest_access = 16;
/// A thread loses its turn before one in this many of its writes, so that a read and a write that
/// should have been one atomic step come apart.
constexpr uint64_t writes_per_turn = 4;

struct Machine {
  BlockRunner threads;
  SharedMemory shared;
  const Grid* grid = nullptr;
  Random random{0};
  bool is_in_atomic = false;
};

Machine& machine() {
  static Machine only;
  return only;
}

/// What a function that keeps its frame pointer has on the stack.
struct Frame {
  const Frame* caller;
  uintptr_t return_address;
};

struct Access {
  const void* pointer;
  size_t size;
  bool is_write;
  /// That of the function which the kernel's code called.
  const void* frame;
};

std::vector<uintptr_t> return_addresses(const Access& access) {
  std::vector<uintptr_t> addresses;
  const Frame* inner = nullptr;
  // Above the kernel, a frame pointer may be any number.
  for (const auto* frame = static_cast<const Frame*>(access.frame);
       frame > inner && machine().threads.is_on_a_stack(reinterpret_cast<const std::byte*>(frame));
       inner = std::exchange(frame, frame->caller)) {
    addresses.push_back(frame->return_address);
  }
  return addresses;
}

std::string source_of(const Access& access) {
  return machine().grid->locate(return_addresses(access));
}

std::string whereabouts(const Access& access) {
  return fmt::format("{} of {} bytes by thread {} of block {}",
                     access.is_write ? "a write" : "a read", access.size, simt_thread_index,
                     simt_block_index);
}

void refuse(const char* problem, const Access& access) {
  // A statement of its own, since the temporaries of one that never ends are never freed.
  auto error = std::make_exception_ptr(
      BoundsError(fmt::format("{}\n{}, in {}", problem, whereabouts(access), source_of(access))));
  machine().threads.fail(std::move(error));
}

/// A GPU moves up to 16 bytes at once, and faults unless they start at a multiple of their size.
void check_access(const Access& access) {
  Machine& state = machine();
  const auto* address = static_cast<const std::byte*>(access.pointer);
  const size_t size = access.size;
  if (state.threads.is_on_a_stack(address)) return;
  if (std::has_single_bit(size) &&
      reinterpret_cast<uintptr_t>(address) % std::min(size, widest_access) != 0)
    refuse("misaligned access", access);
  if (access.is_write && !state.is_in_atomic && state.random.next() % writes_per_turn == 0)
    state.threads.yield();

  if (state.shared.is_near(address)) {
    const auto thread = static_cast<int>(simt_thread_index);
    if (const char* problem = state.shared.access(address, size, thread, access.is_write))
      refuse(problem, access);
  } else if (is_poisoned(address, size)) {
    fmt::println(stderr, "{}", whereabouts(access));
    const GeneratedFrame frame([source = source_of(access)] { return source; });
    check_range(address, size, access.is_write, return_addresses(access).front());
  }
}

template <size_t Size, bool IsWrite>
void check_sized(const void* address) {
  check_access({address, Size, IsWrite, __builtin_frame_address(0)});
}

template <bool IsWrite>
void check_any(const void* address, size_t size) {
  check_access({address, size, IsWrite, __builtin_frame_address(0)});
}

/// Packs move this way.
void* checked_copy(void* to, const void* from, size_t size) {
  check_access({from, size, false, __builtin_frame_address(0)});
  check_access({to, size, true, __builtin_frame_address(0)});
  return std::memmove(to, from, size);
}

void* checked_fill(void* to, int byte, size_t size) {
  check_access({to, size, true, __builtin_frame_address(0)});
  return std::memset(to, byte, size);
}

void check_limits(const Grid& grid) {
  const auto limit = [&](int64_t value, int64_t least, int64_t most, const char* what) {
    if (value >= least && value <= most) return;
    throw Error(
        fmt::format("a launch is beyond the device's limits\n{} asks for {} {}; {} to {} "
                    "are possible",
                    grid.name, value, what, least, most));
  };
  limit(grid.blocks, 1, max_blocks, "blocks");
  limit(grid.threads, 1, max_block_threads, "threads in a block");
  limit(grid.shared_bytes, 0, SharedMemory::limit, "bytes of shared memory");
}

}  // namespace

extern "C" {

void simt_barrier(int line) {
  if (machine().threads.barrier(line)) machine().shared.pass_barrier();
}

unsigned long long simt_shuffle(unsigned long long value, unsigned source_lane, int line) {
  return machine().threads.shuffle(value, source_lane, line);
}

void simt_begin_atomic() {
  machine().threads.yield();
  machine().is_in_atomic = true;
}

void simt_end_atomic() { machine().is_in_atomic = false; }
void* simt_shared_memory() { return machine().shared.data(); }
float simt_widen_f16(unsigned bits) { return from_f16_bits(bits); }
unsigned simt_narrow_to_f16(float value) { return to_f16_bits(value); }

}  // extern "C"

void run_grid(const Grid& grid, const std::function<void()>& kernel) {
  check_limits(grid);
  Machine& state = machine();
  state.grid = &grid;
  state.random = Random(grid.seed);
  state.is_in_atomic = false;
  simt_block_size = grid.threads;
  // A stride that shares no factor with the count visits every block once.
  int64_t stride = state.random.between(1, grid.blocks);
  while (std::gcd(stride, grid.blocks) != 1) ++stride;
  const int64_t first = state.random.between(0, grid.blocks - 1);
  for (int64_t turn = 0; turn < grid.blocks; ++turn) {
    simt_block_index = (first + turn * stride) % grid.blocks;
    state.shared.start_block(grid.shared_bytes);
    state.threads.run(grid.threads, state.random, kernel,
                      [](int thread) { simt_thread_index = thread; });
  }
}

std::span<const Helper> simt_symbols() {
  const auto symbol = [](const std::string& name, auto* address) {
    return Helper{"simt_" + name, reinterpret_cast<void*>(address)};
  };
  static const std::vector<Helper> symbols = {
      symbol("thread_index", &simt_thread_index),
      symbol("block_index", &simt_block_index),
      symbol("block_size", &simt_block_size),
      symbol("barrier", simt_barrier),
      symbol("shuffle", simt_shuffle),
      symbol("begin_atomic", simt_begin_atomic),
      symbol("end_atomic", simt_end_atomic),
      symbol("shared_memory", simt_shared_memory),
      symbol("widen_f16", simt_widen_f16),
      symbol("narrow_to_f16", simt_narrow_to_f16),
      symbol("load1", check_sized<1, false>),
      symbol("load2", check_sized<2, false>),
      symbol("load4", check_sized<4, false>),
      symbol("load8", check_sized<8, false>),
      symbol("load16", check_sized<16, false>),
      symbol("loadN", check_any<false>),
      symbol("store1", check_sized<1, true>),
      symbol("store2", check_sized<2, true>),
      symbol("store4", check_sized<4, true>),
      symbol("store8", check_sized<8, true>),
      symbol("store16", check_sized<16, true>),
      symbol("storeN", check_any<true>),
      symbol("memcpy", checked_copy),
      symbol("memmove", checked_copy),
      symbol("memset", checked_fill),
  };
  return symbols;
}

}  // namespace strain::compiler::cuda
