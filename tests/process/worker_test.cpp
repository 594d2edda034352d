#include "process/worker.h"

#include <gmock/gmock.h>

#include <thread>

#include "graph/files.h"
#include "graph/parser.h"
#include "process/codec.h"
#include "targets/deaths.h"

namespace strain {
namespace {

using testing::HasSubstr;

Worker shell(const std::string& script) { return Worker({{"/bin/sh", "-c", script}}); }

Death death_of(Worker worker, Limits limits = {}) {
  return std::get<Death>(worker.request({}, limits));
}

bool is_gone_soon(const std::string& pid) {
  for (int tries = 0; tries < 1000; ++tries) {
    try {
      if (read_file("/proc/" + pid + "/stat").find(") Z") != std::string::npos) return true;
    } catch (const InputError&) {
      return true;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return false;
}

TEST(Worker, AnswersManyRequestsFromOneProcess) {
  Worker echo({{"cat"}});
  for (int i = 0; i < 3; ++i) {
    const Message sent{{{"n", i}}, {Bytes(1000, std::byte{7}), {}}};
    const auto reply = std::get<Message>(echo.request(sent, {}));
    EXPECT_EQ(reply.header, sent.header);
    EXPECT_EQ(reply.blobs, sent.blobs);
    EXPECT_TRUE(echo.is_running());
  }
}

TEST(Worker, ACrashIsAValueWithItsLogAndNote) {
  const Death death =
      death_of(shell("echo last words >&2; printf doing > $STRAIN_SCRATCH/note; kill -SEGV $$"));
  EXPECT_EQ(death.summary, "signal SIGSEGV");
  EXPECT_EQ(death.log, "last words\n");
  EXPECT_EQ(death.note, "doing");
}

TEST(Worker, AHangTakesItsChildrenAndItsScratchFolderAlong) {
  const Death death = death_of(
      shell(
          "setsid sleep 600 & printf $! >&2; printf $STRAIN_SCRATCH > $STRAIN_SCRATCH/note; wait"),
      {Seconds(2)});
  EXPECT_EQ(death.cause, Death::Cause::Timeout);
  ASSERT_FALSE(death.log.empty());
  EXPECT_TRUE(is_gone_soon(death.log));
  EXPECT_FALSE(std::filesystem::exists(death.note));
}

TEST(Worker, AnOrphanThatHoldsTheSocketDoesNotHideADeath) {
  const Death death = death_of(shell("sleep 600 & printf $! >&2; exit 7"));
  EXPECT_EQ(death.summary, "exit status 7");
  EXPECT_TRUE(is_gone_soon(death.log));
}

TEST(Worker, RunawayTemporaryFilesAreStopped) {
  const Death death = death_of(shell("head -c 3000000 /dev/urandom > $TMPDIR/big; sleep 600"),
                               {.scratch_bytes = 2 << 20});
  EXPECT_EQ(death.summary, "more than 2 MiB of temporary files");
}

TEST(Worker, RunawayMemoryInADescendantIsStopped) {
  const Death death =
      death_of(shell("head -c 1000000000 /dev/zero | tail -n 1 >/dev/null; sleep 600"),
               {Seconds(60), 50 << 20});
  EXPECT_EQ(death.cause, Death::Cause::Memory);
}

TEST(Worker, NoiseOnTheChannelIsABadReply) {
  EXPECT_EQ(death_of(shell("echo this is no frame at all; sleep 600")).cause,
            Death::Cause::BadReply);
}

TEST(Worker, RefusalsAndMissingProgramsAreErrors) {
  Worker echo({{"cat"}});
  EXPECT_THROW(echo.request({{{"refused", "no"}}, {}}, {}), InputError);
  EXPECT_THROW(echo.request({{{"broken", "no"}}, {}}, {}), EnvironmentError);
  EXPECT_THROW(Worker({{"/no/such/program"}}).request({}, {}), EnvironmentError);
}

TEST(Codec, TestsSurviveTheTrip) {
  strain::Test test{
      parse_graph("def graph(a, b, c, d):\n return a\ncall(f16([2], offset=1), a, -inf, None)"),
      {}};
  test.inputs = make_inputs(test.graph);
  std::vector<Buffer> blobs;
  const Json json = encode_test(test, blobs);
  const strain::Test decoded = decode_test(json, blobs);
  EXPECT_EQ(decoded.graph, test.graph);
  EXPECT_EQ(decoded.inputs.calls, test.inputs.calls);
}

TEST(Codec, ASizeIsAWholeNumberInRangeHoweverItIsWritten) {
  const auto decode_with_size = [](const Json& size) {
    Outcome outcome;
    outcome.calls = {{{Bytes(8)}, {}, {TensorView{DType::F32, {2}, {0}}}}};
    std::vector<Buffer> blobs;
    Json json = encode_outcome(outcome, blobs);
    json["calls"][0]["outputs"][0]["shape"][0] = size;
    return std::get<TensorView>(decode_outcome(json, blobs).calls[0].outputs[0]).shape[0];
  };
  EXPECT_EQ(decode_with_size(3.0), 3);
  for (const double size : {3.3e94, -1.0, 2.5}) EXPECT_THROW(decode_with_size(size), ProtocolError);
}

TEST(Codec, ATensorOutsideItsStorageIsRefused) {
  Outcome outcome;
  outcome.calls = {{{Bytes(8)}, {}, {TensorView{DType::F32, {2}, {2}}}}};
  std::vector<Buffer> blobs;
  const Json json = encode_outcome(outcome, blobs);
  EXPECT_THROW(decode_outcome(json, blobs), ProtocolError);
}

TEST(Deaths, GetOneTitleForOneBug) {
  const auto read = [](const std::string& log) {
    return outcome_of({Death::Cause::Ended, "signal SIGABRT", log});
  };
  const Outcome overflow = read(
      "==12==ERROR: AddressSanitizer: heap-buffer-overflow on address 0x5\nWRITE of size 64 at");
  EXPECT_EQ(overflow.status, Outcome::Status::Memory);
  EXPECT_EQ(overflow.message, "out-of-bounds write");
  EXPECT_EQ(read("==9==ERROR: AddressSanitizer: use-after-poison on address 0x7\nWRITE of size 8")
                .message,
            overflow.message);
  EXPECT_EQ(read("==9==ERROR: AddressSanitizer: SEGV on unknown address 0x0").status,
            Outcome::Status::Crash);
  EXPECT_EQ(read("corrupted size vs. prev_size\n").status, Outcome::Status::Memory);
  EXPECT_EQ(read("w: a.cpp:3: f(): Assertion `n > 0' failed.\n").message, "assertion n > 0");
  EXPECT_EQ(read("a.cpp:3:5: runtime error: signed integer overflow: 7 * 9").message,
            "undefined behaviour: signed integer overflow");
  EXPECT_EQ(read("========= Invalid __global__ write of size 4 bytes\n").message, overflow.message);
  EXPECT_THAT(read("").log, HasSubstr("SIGABRT"));
}

}  // namespace
}  // namespace strain
