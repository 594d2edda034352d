#include "fuzz/probe.h"

#include <fmt/format.h>

#include <algorithm>

#include "fuzz/checker_pool.h"
#include "generators/samples/calls.h"
#include "graph/files.h"
#include "graph/operators.h"
#include "graph/writer.h"

namespace strain {
namespace {

namespace fs = std::filesystem;

/// An operator is unsupported only if this many graphs of it are.
constexpr uint64_t graphs_per_operator = 3;
constexpr size_t operators_per_job = 8;

using Answers = std::map<std::string, bool>;

fs::path cache_file(const std::string& key) {
  return cache_folder() / "probes" / fmt::format("{:016x}.json", std::hash<std::string>()(key));
}

Answers read_answers(const fs::path& file) {
  try {
    return Json::parse(read_file(file));
  } catch (const std::exception&) {
    return {};
  }
}

/// In f32 where the operator takes it, and with no feature that a target might decline instead.
std::optional<Graph> plain_graph(Checker& checker, const std::string& op,
                                 const GeneratorSettings& promised, uint64_t index) {
  GeneratorSettings settings{1, 1, {op, "f32"}, promised.without};
  for (const std::string_view feature : feature_names) {
    if (feature != "mutation" || op == without_in_place_suffix(op))
      settings.without.emplace_back(feature);
  }
  for (; !settings.only.empty(); settings.only.pop_back()) {
    try {
      OrDeath<PreparedTest> generated = checker.reference().generate(settings, 0, index);
      if (auto* prepared = std::get_if<PreparedTest>(&generated)) return prepared->test.graph;
    } catch (const InputError&) {
      continue;
    }
  }
  return std::nullopt;
}

void probe(CheckerPool& pool, std::span<const std::string> operators,
           const GeneratorSettings& promised, Answers& answers) {
  for (uint64_t index = 0; index < graphs_per_operator; ++index) {
    std::vector<Graph> graphs;
    std::vector<std::string> names;
    for (const std::string& op : operators) {
      if (answers[op]) continue;
      if (std::optional<Graph> graph = plain_graph(pool.own(), op, promised, index)) {
        graphs.push_back(std::move(*graph));
        names.push_back(op);
      }
    }
    const std::vector<Verdict> verdicts = pool.screen(graphs, {.probe = true});
    for (size_t i = 0; i < names.size(); ++i)
      answers[names[i]] = verdicts[i].status != Verdict::Status::Unsupported;
  }
}

}  // namespace

std::vector<std::string> probe_operators(Checker& checker, const GeneratorSettings& wanted,
                                         const GeneratorSettings& promised, int jobs,
                                         const ProbeObserver& on_probe) {
  std::set<std::string> candidates;
  for (const Operator& row : operator_table()) {
    if (!row.slots.empty() && allows_operator(wanted, row.name)) candidates.emplace(row.name);
  }
  // There are hundreds of these, so each is probed only if the user names it.
  for (const Operator& row : sampled_rows()) {
    if (std::ranges::count(wanted.only, row.name) != 0) candidates.emplace(row.name);
  }
  const fs::path file = cache_file(checker.target().info().probe_key);
  Answers answers = read_answers(file);
  std::vector<std::string> unknown;
  std::ranges::copy_if(candidates, std::back_inserter(unknown),
                       [&](const std::string& op) { return !answers.contains(op); });

  if (!unknown.empty() && on_probe) on_probe(unknown.size());
  CheckerPool pool(checker, jobs);
  for (std::span<const std::string> rest = unknown; !rest.empty();) {
    const size_t count = std::min(rest.size(), operators_per_job * pool.size());
    probe(pool, rest.first(count), promised, answers);
    rest = rest.subspan(count);
    answers.merge(read_answers(file));  // Another campaign may be probing too.
    write_private_file(file, Json(answers).dump(1));
  }

  std::vector<std::string> supported;
  for (const std::string& op : candidates) {
    if (answers[op]) supported.insert(supported.end(), {op, op + "_"});
  }
  return supported;
}

}  // namespace strain
