#include "fuzz/guided/working_corpus.h"

#include <boost/hash2/sha1.hpp>
#include <set>

#include "fuzz/campaign/folder.h"
#include "fuzz/guided/guided_search.h"
#include "fuzz/steered/survey.h"
#include "graph/files.h"
#include "process/interrupt.h"
#include "process/scratch.h"

namespace strain {

namespace {

namespace fs = std::filesystem;

bool is_libfuzzers(const fs::path& file) {
  const std::string name = file.filename().string();
  if (name.size() != 40 || !fs::is_regular_file(file)) return false;
  const std::string content = read_file(file);
  boost::hash2::sha1_160 hash;
  hash.update(content.data(), content.size());
  return to_string(hash.result()) == name;
}

bool is_graph(const fs::path& file) {
  try {
    return fs::is_regular_file(file) && load_graph(file).location.line > 0;
  } catch (const InputError&) {
    return false;
  }
}

/// The target says each place once, so a graph that has none adds nothing to those before it.
void prune_by_reach(const CampaignFolder& folder) {
  TargetOptions options{.name = folder.state.target};
  for (const std::string& python : folder.report().subject.values_of("--python"))
    options.python = python;
  Checker checker(options);
  std::vector<fs::path> files = files_of_working_corpus(folder.path());
  std::ranges::stable_sort(files, std::greater(),
                           [](const fs::path& file) { return fs::file_size(file); });
  const std::vector<Places> reached = reach_of_files(checker, files);
  for (size_t i = 0; i < files.size(); ++i) {
    if (reached[i].empty()) Writer::of_folder("campaign").remove(files[i]);
  }
}

}  // namespace

fs::path working_corpus_of(const fs::path& campaign) { return campaign / "corpus"; }

void keep_in_working_corpus(const fs::path& campaign, const Graph& graph) {
  Writer::of_folder("campaign")
      .write_near(working_corpus_of(campaign) / (id_of(graph) + ".graph"), graph);
}

std::vector<fs::path> files_of_working_corpus(const fs::path& campaign) {
  std::vector<fs::path> files = entries_of(working_corpus_of(campaign));
  std::erase_if(files, [](const fs::path& file) { return !is_graph(file); });
  return files;
}

void prune_working_corpus(const fs::path& campaign) {
  const CampaignFolder folder(campaign, CampaignFolder::Access::Write);
  if (!is_native_target(folder.state.target)) return prune_by_reach(folder);
  const ScratchFolder scratch;
  const fs::path chosen = scratch.path() / "chosen";
  fs::create_directory(chosen);
  Command merge = guided_fuzzer({.name = folder.state.target});
  // libFuzzer passes its arguments on through a shell, so it gets no path of the user's.
  fs::create_directory_symlink(fs::absolute(working_corpus_of(campaign)), scratch.path() / "all");
  fs::create_symlink(merge.words[0], scratch.path() / "fuzzer");
  merge.words[0] = "./fuzzer";
  merge.words.insert(merge.words.end(),
                     {"-merge=1", "-merge_control_file=control", "chosen", "all/"});
  merge.folder = scratch.path();
  const int status = run_command(merge, scratch.path() / "log");
  if (interrupting_signal() != 0) throw Interrupted();
  if (status != 0 || fs::is_empty(chosen))
    throw EnvironmentError("libFuzzer could not merge the corpus\n" +
                           read_file(scratch.path() / "log"));

  std::set<std::string> kept;
  for (const fs::directory_entry& file : fs::directory_iterator(chosen))
    kept.insert(read_file(file));
  for (const fs::path& file : files_of_working_corpus(campaign)) {
    if (is_libfuzzers(file) && !kept.contains(read_file(file))) fs::remove(file);
  }
}

}  // namespace strain
