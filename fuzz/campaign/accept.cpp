#include "fuzz/campaign/accept.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "fuzz/campaign/folder.h"
#include "graph/files.h"
#include "reports/escaping.h"
#include "targets/catalog.h"

namespace strain {
namespace {

namespace fs = std::filesystem;

constexpr size_t max_name_length = 60;

std::string file_name_for(const Finding& finding) {
  std::string name;
  for (const char c : finding.title().substr(0, max_name_length)) {
    const auto byte = static_cast<unsigned char>(c);
    if (std::isalnum(byte) != 0) {
      name += static_cast<char>(std::tolower(byte));
    } else if (!name.empty() && !name.ends_with('_')) {
      name += '_';
    }
  }
  return fmt::format("{}{}{}.graph", name, name.ends_with('_') ? "" : "_", finding.id);
}

std::vector<Expectation> expectations_for(const Finding& finding) {
  const Subject& subject = finding.subject;
  const std::string kind(finding.best().verdict.word());
  const Expectation agrees{{"agree"}, subject.target};
  if (const std::vector<std::string> faults = subject.values_of("--fault"); !faults.empty()) {
    std::vector<Expectation> lines = {agrees};
    for (const std::string& fault : faults) {
      lines.push_back({.verdicts = {kind}, .target = subject.target, .fault = fault});
      // It is not known which of several it was.
      if (faults.size() > 1) lines.back().verdicts.emplace_back("agree");
    }
    return lines;
  }
  // Our compiler changes from commit to commit, under one release.
  Expectation fails{
      {kind}, subject.target, is_native_target(subject.target) ? "" : subject.release};
  if (const auto isa = subject.facts.find("isa"); isa != subject.facts.end())
    fails.isa = isa->second;
  if (!finding.is_fixed()) return {fails};
  const bool took_a_release = !fails.release.empty() && !finding.history.empty() &&
                              finding.history.back().release != fails.release;
  if (!took_a_release) return {agrees};
  return {fails, agrees};
}

std::string on_one_line(const std::string& text) {
  std::string line = printable(text);
  std::ranges::replace(line, '\n', ' ');
  return line;
}

/// What the user has added about other targets and releases stays.
void keep_remarks(const Graph& present, const Finding& finding, Graph& graph) {
  for (const Expectation& line : present.expectations) {
    const auto is_replaced = [&](const Expectation& ours) {
      return ours.target == line.target && ours.fault == line.fault &&
             (ours.release == line.release || finding.subject.release == line.release);
    };
    if (std::ranges::none_of(graph.expectations, is_replaced)) graph.expectations.push_back(line);
  }
  for (const std::string& comment : present.comments) {
    if (std::ranges::count(graph.comments, comment) == 0) graph.comments.push_back(comment);
  }
}

std::optional<Graph> graph_at(const fs::path& file) {
  try {
    if (fs::is_regular_file(file)) return load_graph(file);
  } catch (const InputError&) {
    return std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

AcceptedCase accept_finding(const fs::path& finding_folder, const std::string& link,
                            const fs::path& out, bool force) {
  if (!link.empty() && !is_web_link(link))
    throw InputError("--link takes an http or https address");
  const auto [campaign, id] = locate_finding(finding_folder);
  CampaignFolder folder(campaign, CampaignFolder::Access::Write);
  Finding& finding = folder.require(id);
  if (!link.empty()) finding.link = link;

  Graph graph = finding.best().graph_to_run();
  graph.comments = {on_one_line(finding.title())};
  if (!finding.link.empty()) graph.comments.push_back("Reported at " + on_one_line(finding.link));
  graph.comments.push_back("Found with " + on_one_line(shell_command(finding.subject.flags)));
  graph.expectations = expectations_for(finding);

  const bool names_file = has_extension(out, ".graph") || is_device(out);
  const fs::path file = names_file ? out : out / file_name_for(finding);
  if (const std::optional<Graph> present = graph_at(file)) {
    if (id_of(*present) == id_of(graph)) {
      keep_remarks(*present, finding, graph);
    } else if (!force) {
      throw InputError(file.string() +
                       " holds another graph; name another file with --out, or give --force");
    }
  }
  Writer::of_outputs(force).write(file, graph);
  folder.memory().save(finding);
  folder.show({finding.id});
  return {file, finding.subject};
}

}  // namespace strain
