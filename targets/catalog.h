// The targets by name, and how each one's worker is started.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "process/worker.h"

namespace strain {

/// The user's choices.
struct TargetOptions {
  std::string name = "cpu";
  /// Empty for the bundled Python.
  std::string python;
  std::string device = "cpu";
  std::vector<std::string> faults;
  bool sanitize = false;
  /// For one graph; nothing for the target's default.
  std::optional<Seconds> timeout;
  int64_t memory_mib = 4096;

  /// The command-line flags that select the same target again, from any folder.
  std::vector<std::string> flags() const;
};

struct TargetPlan {
  Command command;
  Limits limits;
  /// Whether a `plain` run gets a fresh process from the worker itself, which is slow to restart.
  bool isolates_plain_runs = false;
  /// The reproducer format that each finding gets, or empty.
  std::string reproducer_format;
  /// Options worth varying, and the share of graphs that get each.
  std::map<std::string, double> compile_options;
  /// Whether only starting the worker tells if the name stands for a target.
  bool may_not_exist = false;
  /// The share of graphs with the sizes of real models, and their inputs' elements. They are to
  /// take a minor part of the time, so a quick target gets few and a simulated one smaller ones.
  double large_share = 0.05;
  int64_t large_elements = 1 << 20;
  /// The share of graphs that are mostly made of learned calls.
  double sample_share = 0.1;
};

/// Throws InputError for an unknown target, and for options that it does not take.
TargetPlan plan_target(const TargetOptions& options);

std::vector<std::string> target_names();

/// One spelling for each target. A file within the working folder is named from there, so that the
/// name still holds in another checkout.
std::string name_of_target(const std::string& given);

bool is_same_target(const std::string& one, const std::string& other);

/// Whether a program is compiled for it as it is written, and is not imported.
bool compiles_programs(const std::string& name);

/// Whether PyTorch, or our compiler, needs a GPU for it.
bool needs_gpu(const TargetOptions& options);

/// Whether it is one of our own compiler's.
bool is_native_target(const std::string& name);

inline constexpr const char* native_worker = "strain-native-worker";
/// False in a wheel until our compiler has been used, and so built.
bool has_own_compiler();

/// Runs the PyTorch adapter with those arguments, in that Python or the bundled one.
Command pytorch_adapter(const std::string& python, const std::vector<std::string>& arguments);

/// The checkout that this was built from, or the parts of it that were installed with this program.
std::filesystem::path source_folder();

/// The one that $STRAIN_PYTHON names, or else the one that this was built with.
std::string bundled_python();

/// The user's, for what is slow to make and safe to delete.
std::filesystem::path cache_folder();

std::filesystem::path bundled_corpus();

}  // namespace strain
