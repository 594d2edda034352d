// The subcommands. Each returns the exit status, or throws InputError, EnvironmentError or
// Interrupted.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fuzz/campaign/campaign.h"
#include "fuzz/cluster/cluster.h"
#include "fuzz/programs/program.h"
#include "graph/writer.h"

namespace strain::cli {

enum ExitStatus : int {
  nothing_found = 0,
  found = 1,
  bad_input = 2,
  broken_environment = 3,
  no_verdict = 4
};

/// Everything that the command line can say; each command reads its part.
struct Arguments {
  CampaignOptions campaign;
  ClusterOptions cluster;
  /// Whether --target was given.
  bool has_target = false;
  bool json = false;
  bool force = false;
  std::string file;
  /// Whether `file` is a module's name.
  bool is_module = false;
  std::vector<std::string> program_arguments;
  bool all_calls = false;
  /// Of import: whether the graph is not run.
  bool unchecked = false;
  /// Of doctor.
  bool gpu = false;
  std::vector<std::string> paths;
  std::string out;
  std::string format;
  std::string stage;
  std::string link;
  Mark mark;
  /// Of bisect; empty for all that are known.
  std::vector<std::string> releases;
  /// Of run: whether its exit status is to mean what `git bisect run` takes it for.
  bool serves_git_bisect = false;
  /// Of replay, which takes several.
  std::vector<std::string> pythons;
  int repeat = 1;

  Writer writer() const { return Writer::of_outputs(force); }
  const TargetOptions& target() const { return campaign.target; }
  Program program() const;
  /// Whether a program is to be compiled as it is written, and not imported.
  bool runs_programs() const;
};

int fuzz(const Arguments& arguments);
int gen(const Arguments& arguments);
int run(const Arguments& arguments);
int reduce(const Arguments& arguments);
int run_program(const Arguments& arguments);
int reduce_program(const Arguments& arguments);
int replay(const Arguments& arguments);
int report(const Arguments& arguments);
int merge(const Arguments& arguments);
int accept(const Arguments& arguments);
int mark(const Arguments& arguments);
int split(const Arguments& arguments);
int bisect(const Arguments& arguments);
int attend(const Arguments& arguments);
int import_script(const Arguments& arguments);
int export_graph(const Arguments& arguments);
int export_cuda(const Arguments& arguments);
int compile(const Arguments& arguments);
int prune(const Arguments& arguments);
int coverage(const Arguments& arguments);
int install(const Arguments& arguments);
int doctor(const Arguments& arguments);

}  // namespace strain::cli
