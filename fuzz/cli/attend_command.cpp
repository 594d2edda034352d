// attend: judges the calls of a program that has started Strain itself, as the Python package does.
// The program speaks on standard input and output (docs/reference/protocol.md).
#include "fuzz/cli/io.h"
#include "process/serve.h"

namespace strain::cli {

int attend(const Arguments& arguments) {
  const WorkerChannel channel;
  const auto ask = [&](const Message& request) -> Reply {
    Message event;
    if (!channel.send(request) || !channel.receive(event)) return Death{.summary = "exit status 0"};
    if (event.header.contains("broken")) throw EnvironmentError(event.header.value("broken", ""));
    // Whoever has watched the program end says how.
    if (event.header.value("event", "") != "death") return event;
    return Death{.summary = event.header.at("summary"), .log = event.header.at("log")};
  };
  const ProgramReport report =
      attend_program(ask, {arguments.target(), arguments.all_calls, !arguments.out.empty()});
  Json json = program_to_json(report);
  json["text"] = describe_program(report);
  if (report.verdict().is_finding() && report.worst()->graph) {
    arguments.writer().write(arguments.out, *report.worst()->graph);
    json["graph"] = arguments.out;
  }
  channel.send({{{"request", "end"}, {"report", json}}, {}});
  return status_of(report.verdict());
}

}  // namespace strain::cli
