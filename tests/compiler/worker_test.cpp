// The worker program, through the protocol.
#include "process/worker.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "graph/parser.h"
#include "process/codec.h"
#include "targets/options.h"

namespace strain {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::ThrowsMessage;

Message request_about_overrun(const std::string& name) {
  const Graph graph =
      parse_graph("def graph(x):\n    y = neg.default(x)\n    return y\ncall(f32([19]))\n");
  Message request;
  request.header["request"] = name;
  request.header["test"] = encode_test({graph, make_inputs(graph)}, request.blobs);
  return request;
}

Json answer(Worker& worker, const Message& request) {
  return std::get<Message>(worker.request(request, {})).header;
}

TEST(NativeWorker, ListsItsOperatorsAndFaults) {
  Worker worker({{STRAIN_NATIVE_WORKER, "cpu"}});
  const Json hello = answer(worker, {{{"request", "hello"}}});
  EXPECT_THAT(hello["operators"].get<std::vector<std::string>>(), Contains("add_"));
  EXPECT_THAT(hello["faults"].get<std::vector<std::string>>(), Contains("tail-store"));
}

TEST(NativeWorker, TheSupervisorKnowsEveryOption) {
  for (const char* target : {"cpu", "cuda-sim"}) {
    Worker worker({{STRAIN_NATIVE_WORKER, target}});
    const Json hello = answer(worker, {{{"request", "hello"}}});
    for (const auto& [option, share] : hello["options"].items()) {
      const Graph graph = parse_graph("options(" + option + ")\ndef graph():\n return");
      EXPECT_NO_THROW(check_option_names(graph, {.option_names = std::set<std::string>()}))
          << option;
    }
  }
}

TEST(NativeWorker, RefusesAnUnknownFaultOrStage) {
  Worker misspelled({{STRAIN_NATIVE_WORKER, "cpu", "--fault", "tail"}});
  EXPECT_THAT([&] { answer(misspelled, {{{"request", "hello"}}}); },
              ThrowsMessage<InputError>(HasSubstr("tail-store")));

  Worker worker({{STRAIN_NATIVE_WORKER, "cpu"}});
  Message request = request_about_overrun("emit");
  request.header["stage"] = "llvm";
  EXPECT_THAT(answer(worker, request)["text"].get<std::string>(), HasSubstr("fneg"));
  request.header["stage"] = "parse";
  EXPECT_THAT([&] { answer(worker, request); }, ThrowsMessage<InputError>(HasSubstr("vectorize")));
}

TEST(NativeWorker, BlamesTheFirstPassThatFails) {
  Worker worker(
      {{STRAIN_NATIVE_WORKER, "interp", "--fault", "tail-store", "--fault", "lost-offset"}});
  Message request = request_about_overrun("blame");
  const Json all = answer(worker, request)["variants"];
  EXPECT_EQ(all.at(0)["value"], "none");
  size_t first = 0;
  while (all.at(first)["outcome"]["status"] == "finished") ++first;
  EXPECT_EQ(all[first]["value"], "vectorize");

  request.header["variant"] = first;
  EXPECT_EQ(answer(worker, request)["variants"], Json::array({all[first]}));
  request.header["run"] = false;
  EXPECT_EQ(answer(worker, request)["variants"].at(0),
            (Json{{"note", "pass"}, {"value", "vectorize"}}));
  request.header["variant"] = all.size();
  EXPECT_TRUE(answer(worker, request)["variants"].empty());
}

}  // namespace
}  // namespace strain
