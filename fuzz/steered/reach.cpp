#include "fuzz/steered/reach.h"

#include "fuzz/guided/working_corpus.h"
#include "graph/files.h"
#include "graph/seal.h"
#include "graph/writer.h"

namespace strain {
namespace {

namespace fs = std::filesystem;

constexpr const char* file_prefix = "reach-";

Writer writer() { return Writer::of_folder("campaign"); }

/// A damaged file costs only some steering, so it counts as empty.
Places places_in(const fs::path& file) {
  try {
    return Json::parse(read_file(file));
  } catch (const std::exception&) {
    return {};
  }
}

}  // namespace

Places add_places(Places& known, const Places& more) {
  Places added;
  for (const auto& [group, places] : more) {
    for (const std::string& place : places) {
      if (known[group].insert(place).second) added[group].insert(place);
    }
  }
  return added;
}

std::vector<ReachedGroup> compare_places(const Places& reachable, const Places& reached) {
  std::vector<ReachedGroup> groups;
  for (const auto& [name, places] : reachable) {
    ReachedGroup& group = groups.emplace_back(ReachedGroup{name, std::ssize(places)});
    const auto found = reached.find(name);
    for (const std::string& place : places) {
      if (found != reached.end() && found->second.contains(place)) {
        ++group.reached;
      } else if (!group.is_file()) {
        group.missed.push_back(place);
      }
    }
  }
  return groups;
}

StoredReach::StoredReach(const fs::path& campaign, const std::string& release)
    : folder_(working_corpus_of(campaign)), prefix_(file_prefix + digest_of(release) + "-") {}

fs::path StoredReach::file(const std::string& name) const {
  return folder_ / (prefix_ + name + ".json");
}

void StoredReach::begin(const Places& reachable) const {
  const bool is_same_build = places_in(file("all")) == reachable;
  for (const fs::path& path : entries_of(folder_)) {
    const std::string name = path.filename();
    if (name.starts_with(file_prefix) && !(is_same_build && name.starts_with(prefix_)))
      writer().remove(path);
  }
  if (!is_same_build) writer().write_near(file("all"), Json(reachable).dump() + "\n");
}

void StoredReach::save(const std::string& run, const Places& reached) const {
  if (!reached.empty()) writer().write_near(file("run-" + run), Json(reached).dump() + "\n");
}

Places StoredReach::reached() const {
  Places all;
  for (const fs::path& path : entries_of(folder_)) {
    if (path.filename().string().starts_with(prefix_ + "run-")) add_places(all, places_in(path));
  }
  return all;
}

std::vector<ReachedGroup> StoredReach::summary() const {
  return compare_places(places_in(file("all")), reached());
}

}  // namespace strain
