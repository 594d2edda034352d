// The simulator, on kernels that are written by hand.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <numeric>
#include <set>

#include "compiler/cuda/device.h"
#include "compiler/errors.h"

namespace strain::compiler::cuda {
namespace {

using testing::Each;
using testing::HasSubstr;
using testing::ThrowsMessage;

struct Setup {
  int64_t blocks = 1;
  int threads = 64;
  int shared_bytes = 256;
  uint64_t seed = 0;
  bool checks_with_nvrtc = false;
};

/// `body` sees `data`, which holds the numbers 0 to 63, `shared` and its thread's number `t`.
std::vector<int> run(const std::string& body, const Setup& setup = {}) {
  const std::string text =
      "KERNEL void k(int* data) {\n"
      "int* shared = (int*)shared_memory(); const int t = threadIdx.x;\n" +
      body + "\n}\n";
  const Module module{
      "#define KERNEL extern \"C\" __global__\n"
      "#ifdef __CUDACC__\n#define shared_memory() nullptr\n#endif\n",
      {{"k", text, {}, setup.blocks, setup.threads, setup.shared_bytes}}};
  std::vector<int> data(64);
  std::iota(data.begin(), data.end(), 0);
  const std::array storages = {std::as_writable_bytes(std::span(data))};
  const CallPlan plan{{{storages[0].size(), true, true}}, {{0, setup.blocks, {{0}}}}};
  const std::shared_ptr<Device> device = make_simulator(setup.checks_with_nvrtc);
  device->load(module, {.thread_seed = setup.seed})->run(plan, storages, std::nullopt);
  return data;
}

template <typename Exception>
void expect_report(const std::string& body, const char* report, const Setup& setup = {}) {
  EXPECT_THAT([&] { run(body, setup); }, ThrowsMessage<Exception>(HasSubstr(report))) << body;
}

TEST(Simulator, ABarrierOrdersSharedMemory) {
  const auto data = run("shared[t] = data[t]; __syncthreads(); data[t] += shared[63 - t];",
                        {.checks_with_nvrtc = true});
  EXPECT_THAT(data, Each(63));
}

TEST(Simulator, ShufflesStayWithinTheirWarp) {
  const auto data = run("data[t] = __shfl_xor_sync(~0u, t, 1) + 100 * __shfl_sync(~0u, t, 2);");
  for (int t = 0; t < 64; ++t) EXPECT_EQ(data[t], (t ^ 1) + 100 * (t / 32 * 32 + 2));
}

TEST(Simulator, AtomicAdditionsAllArriveAndPlainOnesDoNot) {
  EXPECT_EQ(run("atomicAdd(data, 1);", {.blocks = 3})[0], 192);
  EXPECT_LT(run("*data += 1;", {.blocks = 3})[0], 192);
}

TEST(Simulator, TheSeedChoosesTheOrderOfThreads) {
  const std::string arrivals = "data[atomicAdd(data, 1) + 1] = t;";
  std::set<std::vector<int>> orders;
  for (const uint64_t seed : {1, 2, 3, 1}) orders.insert(run(arrivals, {1, 32, 0, seed}));
  EXPECT_EQ(orders.size(), 3);
}

TEST(Simulator, ReportsMisuseOfSharedMemory) {
  expect_report<BoundsError>("shared[t] = t; __syncthreads(); shared[t] = shared[63 - t];",
                             "unsynchronized");
  expect_report<BoundsError>("shared[t + 1] = t;", "out-of-bounds access to shared memory");
  expect_report<BoundsError>("data[t] = shared[t];", "shared memory");
}

TEST(Simulator, AReportHasTheKernelsLineEvenFromAFunctionThatItCalled) {
  expect_report<BoundsError>("auto put = [&](int i) { shared[i] = t; };\n  put(t + 1);",
                             "in k, line 9: put(t + 1);");
}

TEST(Simulator, ReportsDivergence) {
  expect_report<Error>("if (t < 40) __syncthreads();", "divergent barrier");
  expect_report<Error>("if (t < 40) __syncthreads();\nelse __syncthreads();", "at lines");
  expect_report<Error>("if (t < 40) data[t] = __shfl_sync(~0u, t, 0);", "divergent shuffle");
}

TEST(Simulator, ReportsAMisalignedVectorAccess) {
  const std::string load =
      "struct alignas(16) Four { int lane[4]; };"
      "if (t == 0) { Four four = *(Four*)(data + FIRST); data[0] = four.lane[3]; }";
  EXPECT_EQ(run("#define FIRST 4\n" + load)[0], 7);
  expect_report<BoundsError>("#define FIRST 1\n" + load, "misaligned access");
}

TEST(Simulator, ReportsLaunchesBeyondTheDevicesLimits) {
  expect_report<Error>("", "threads in a block", {.threads = 1056});
  expect_report<Error>("", "blocks", {.blocks = int64_t{1} << 31});
  expect_report<Error>("", "bytes of shared memory", {.shared_bytes = 49 << 10});
}

TEST(Simulator, ReportsWhatOnlyNvrtcRefuses) {
  const std::string for_host_only = "data[t] = simt_widen_f16(0x4000);";
  EXPECT_THAT(run(for_host_only), Each(2));
  expect_report<Error>(for_host_only, "simt_widen_f16", {.checks_with_nvrtc = true});
}

TEST(SimulatorDeathTest, AnOverrunIsTheSanitizersToReport) {
  EXPECT_DEATH(run("data[t + 1] = 0;"),
               "by thread 63 of block 0.*k, line 8: data.t . 1. = 0;.*AddressSanitizer");
}

}  // namespace
}  // namespace strain::compiler::cuda
