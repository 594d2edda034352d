// The planner, the arena's poison, the worker's memory checks and the planted faults.
#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <sanitizer/asan_interface.h>

#include <algorithm>
#include <map>

#include "compiler/passes/passes.h"
#include "compiler/runtime/arena.h"
#include "tests/compiler/support.h"

namespace strain::compiler {
namespace {

int draw(int low, int high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1));
}

/// Temporaries of many sizes, each used by the steps at both ends of its lifetime.
LoopProgram draw_program(std::vector<std::pair<int, int>>& lifetimes) {
  constexpr int steps = 8;
  LoopProgram program{.steps = std::vector<Step>(steps)};
  for (int id = 0, count = draw(1, 12); id < count; ++id) {
    const Index elements = Index::symbol(0, 2) * draw(0, 9) + draw(1, 40);
    program.buffers.push_back({Buffer::Role::Temporary, basic_dtypes[draw(0, 9)], elements, id});
    const int first = draw(0, steps - 1);
    lifetimes.emplace_back(first, draw(first, steps - 1));
    for (int step : {first, lifetimes.back().second}) {
      std::get<Kernel>(program.steps[step])
          .body.push_back({.kind = Instruction::Kind::Load, .source = id});
    }
  }
  program.signature.hints = {2};
  return program;
}

TEST(Planner, LiveBuffersAreApartFencedAndInAsFewSlotsAsCanBe) {
  EXPECT_TRUE(rc::check([] {
    std::vector<std::pair<int, int>> lifetimes;
    LoopProgram program = draw_program(lifetimes);
    reuse_buffers(program);

    // The sizes of this call are not those that the plan was made for.
    const std::array<int64_t, 1> symbols = {draw(2, 30)};
    Allocation memory(0);
    Arena arena(program, symbols, memory);
    std::map<int, std::span<std::byte>> live;
    size_t most_live = 0;
    for (int step = 0; step < std::ssize(program.steps); ++step) {
      for (int id = 0; id < std::ssize(lifetimes); ++id) {
        if (lifetimes[id].first != step) continue;
        live[id] = arena.acquire(id);
        std::ranges::fill(live[id], static_cast<std::byte>(id));
      }
      most_live = std::max(most_live, live.size());
      for (const auto& [id, bytes] : std::map(live)) {
        RC_ASSERT(std::ranges::count(bytes, static_cast<std::byte>(id)) == std::ssize(bytes));
        RC_ASSERT(__asan_address_is_poisoned(bytes.data() + bytes.size()) != 0);
        if (lifetimes[id].second != step) continue;
        arena.release(id);
        live.erase(id);
        RC_ASSERT(__asan_address_is_poisoned(bytes.data()) != 0);
      }
    }
    RC_ASSERT(static_cast<size_t>(program.slots) == most_live);
  }));
}

std::string negation_of(const std::string& tensor) {
  return "def graph(x):\n    y = neg.default(x)\n    return y\ncall(" + tensor + ")\n";
}

TEST(MemoryChecks, AnUnwrittenResultIsNoticed) {
  Options options = interpreted();
  options.extra_passes = {{"lower", {"forget", [](LoopProgram& loops) { loops.steps.clear(); }}}};
  const Outcome outcome = outcome_of(negation_of("f32([3])"), options);
  EXPECT_EQ(outcome.status, Outcome::Status::Memory);
  EXPECT_EQ(outcome.message, "results depend on uninitialized memory");
}

TEST(MemoryChecksDeathTest, NativeCodeCannotReadPastAnInput) {
  const auto shift_loads = [](LoopProgram& loops) {
    for_each_instruction(std::get<Kernel>(loops.steps.at(0)), [](Instruction& instruction) {
      if (instruction.kind == Instruction::Kind::Load) instruction.index = instruction.index + 1;
    });
  };
  const Options options{.extra_passes = {{"lower", {"shift", shift_loads}}}};
  EXPECT_DEATH(outcome_of(negation_of("f32([3])"), options), "heap-buffer-overflow.*READ");
}

TEST(FaultsDeathTest, TailStoreOverrunsResultsAndTemporaries) {
  const std::string into_result = negation_of("f32([19])");
  const std::string into_arena = "def graph(x):\n    neg_.default(x)\ncall(f32([19]))\n";
  for (const std::string& graph : {into_result, into_arena}) {
    const Outcome outcome = outcome_of(graph, with_fault("tail-store"));
    EXPECT_EQ(outcome.status, Outcome::Status::Memory);
    EXPECT_EQ(outcome.message, "out-of-bounds write");
    for (const bool optimize : {false, true}) {
      EXPECT_DEATH(outcome_of(graph, with_fault("tail-store", {.optimize = optimize})),
                   "heap-buffer-overflow.*WRITE");
    }
  }
  EXPECT_EQ(outcome_of(negation_of("f32([32])"), with_fault("tail-store", {})).status,
            Outcome::Status::Finished);
}

TEST(Faults, WrongStrideKeepsTheValues) {
  const std::string graph = negation_of("f32([2, 2], strides=[1, 2], values=[1, 2, 3, 4])");
  const CallResult result = outcome_of(graph, with_fault("wrong-stride")).calls.at(0);
  EXPECT_EQ(output_view(result, 0).strides, (Shape{2, 1}));
  EXPECT_EQ(output_elements(result, 0), (Elements{-1, -2, -3, -4}));
}

TEST(Faults, LostOffsetNeedsAnUnalignedInput) {
  const auto is_right = [](const std::string& tensor) {
    const Outcome outcome = outcome_of(negation_of(tensor), with_fault("lost-offset"));
    return output_elements(outcome.calls.at(0), 0) == Elements{-10, -20};
  };
  EXPECT_TRUE(is_right("f32([2], values=[10, 20], offset=4)"));
  EXPECT_FALSE(is_right("f32([2], values=[10, 20], offset=3)"));
}

}  // namespace
}  // namespace strain::compiler
