// install and doctor: the commands about what is on this machine.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "fuzz/cli/io.h"
#include "fuzz/gpu_check.h"
#include "generators/samples/calls.h"
#include "process/interrupt.h"
#include "reports/json.h"
#include "reports/text.h"

namespace strain::cli {

int install(const Arguments& arguments) {
  // The others get an environment of their own, which is made from the bundled Python.
  const std::string python = arguments.file == "inductor-sim" ? arguments.target().python : "";
  const int status = run_command(pytorch_adapter(python, {"install", "--", arguments.file}));
  if (interrupting_signal() != 0) throw Interrupted();
  if (status != 0) return status == bad_input ? bad_input : broken_environment;
  print_result(arguments, {{"installed", arguments.file}}, "");
  return nothing_found;
}

/// Our own targets are examined if they are built, since they start at once; others when they are
/// named.
int doctor(const Arguments& arguments) {
  std::vector<TargetOptions> targets = {{.name = "cpu"}, {.name = "interp"}, {.name = "cuda-sim"}};
  TargetOptions named = arguments.target();
  if (!has_own_compiler()) targets.clear();
  if (!arguments.has_target && (targets.empty() || !named.python.empty())) named.name = "inductor";
  std::erase_if(targets, [&](const TargetOptions& target) { return target.name == named.name; });
  targets.insert(targets.begin(), named);

  Json json = {{"version", STRAIN_VERSION},
               {"operators", generated_operators().size()},
               {"faults", Json::array()}};
  std::string text = fmt::format("Strain {}, with {} operators to draw from\n", STRAIN_VERSION,
                                 generated_operators().size());
  std::vector<std::string> faults;
  std::vector<std::string> others = target_names();
  bool is_broken = false;
  for (const TargetOptions& target : targets) {
    std::erase(others, target.name);
    Json& entry = json["targets"][target.name];
    try {
      Checker checker(target);
      checker.prove_that_failures_show();
      const Subject subject = checker.subject();
      const TargetInfo& info = checker.target().info();
      entry = subject_to_json(subject);
      entry["ok"] = true;
      if (!info.operators.empty()) entry["operators"] = info.operators;
      entry["promises"] = encode_promises(info.promises);
      entry["promises"]["gradients"] = info.gradients;
      if (!info.dtypes.empty()) entry["dtypes"] = info.dtypes;
      if (!info.faults.empty()) faults = info.faults;
      text += fmt::format("ok      {}\n", describe_subject(subject));
    } catch (const EnvironmentError& error) {
      is_broken = true;
      entry = {{"ok", false}, {"error", error.what()}};
      text += printable(fmt::format("BROKEN  {}: {}\n", target.name, error.what()));
    }
  }
  if (arguments.gpu) {
    for (const GpuCheck& check : check_gpu(named.python)) {
      is_broken |= !check.is_ok;
      json["gpu"].push_back({{"check", check.name}, {"ok", check.is_ok}, {"detail", check.detail}});
      text += printable(
          fmt::format("{:8}{}: {}\n", check.is_ok ? "ok" : "BROKEN", check.name, check.detail));
    }
  }
  json["faults"] = faults;
  text += fmt::format("not examined (use --target): {}\nfaults: {}\n", fmt::join(others, ", "),
                      fmt::join(faults, ", "));
  print_result(arguments, json, text);
  return is_broken ? broken_environment : nothing_found;
}

}  // namespace strain::cli
