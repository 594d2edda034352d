#include "fuzz/campaign/review.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "fuzz/campaign/folder.h"
#include "fuzz/campaign/signature.h"
#include "reports/escaping.h"

namespace strain {
namespace {

namespace fs = std::filesystem;

/// The end of a chain of duplicates.
std::string original_for(CampaignFolder& folder, const std::string& duplicate, std::string id) {
  for (size_t steps = 0; id != duplicate && steps <= folder.findings.size(); ++steps) {
    const Finding& other = folder.require(id);
    if (other.mark.kind != Mark::Kind::Duplicate) return id;
    id = other.mark.duplicate_of;
  }
  throw InputError(fmt::format("finding {} would be a duplicate of itself", duplicate));
}

void take_back_hit(Finding& finding, const std::string& run, Kind kind) {
  const std::string name(name_of(kind));
  for (Counts* counts : {&finding.hits, &finding.hits_by_run[run]}) {
    if (--(*counts)[name] <= 0) counts->erase(name);
  }
}

void move_failures(Memory& memory, Finding& from, Finding& to) {
  for (const auto& [id, fate] : memory.fates()) {
    Suspect suspect = fate == Suspect::Fate::Filed ? memory.suspect(id) : Suspect();
    if (suspect.finding != from.id) continue;
    const Failure& evidence = suspect.reduced.value_or(suspect.failure);
    const Variant& variant = to.variants.front();
    const bool is_its_origin = id_of(evidence.graph) == id_of(*variant.graph);
    const auto needs_the_same = [&](const Variant& one) {
      return one.signature == signature_of(evidence.graph, evidence.verdict);
    };
    if (!is_its_origin &&
        (!needs_the_same(variant) || std::ranges::any_of(from.variants, needs_the_same)))
      continue;
    if (is_its_origin) to.original = std::make_shared<const Graph>(suspect.failure.graph);
    take_back_hit(from, suspect.run, evidence.verdict.kind);
    to.count_hit(suspect.run, evidence.verdict.kind);
    suspect.finding = to.id;
    memory.save(suspect);
  }
}

}  // namespace

Finding mark_finding(const fs::path& finding_folder, Mark mark, const std::string& link) {
  if (mark.kind == Mark::Kind::Reported && !is_web_link(link))
    throw InputError("--reported takes an http or https address");
  const auto [campaign, id] = locate_finding(finding_folder);
  CampaignFolder folder(campaign, CampaignFolder::Access::Write);
  Finding& finding = folder.require(id);
  if (mark.kind == Mark::Kind::Duplicate) {
    const bool is_path = mark.duplicate_of.find('/') != std::string::npos;
    const auto [its_campaign, its_id] =
        is_path ? locate_finding(mark.duplicate_of) : std::pair(campaign, mark.duplicate_of);
    if (its_campaign != campaign)
      throw InputError("--duplicate-of names another campaign's finding");
    mark.duplicate_of = original_for(folder, id, fmt::format("{:0>3}", its_id));
  }
  if (mark.kind == Mark::Kind::Reported || mark.kind == Mark::Kind::None) finding.link = link;
  mark.time = std::max(time_now(), finding.mark.time + 1);
  finding.mark = std::move(mark);
  // Whoever marks it knows of it.
  finding.is_new = false;
  finding.is_reported = true;
  folder.memory().save(finding);
  folder.publish();
  return finding;
}

Finding split_finding(const fs::path& variant_file) {
  const auto [campaign, id] = locate_finding(variant_file);
  CampaignFolder folder(campaign, CampaignFolder::Access::Write);
  Finding from = folder.require(id);
  const auto variant =
      std::ranges::find(from.variants, variant_file.filename().string(), &Variant::file);
  if (from.variants.size() == 1)
    throw InputError(fmt::format("finding {} has one variant, so there is nothing to split", id));
  if (variant == from.variants.end()) {
    throw InputError(
        fmt::format("name the graph of the variant that is another bug: one of {}",
                    fmt::join(from.variants | std::views::transform(&Variant::file), ", ")));
  }

  Finding to{folder.new_id(), from.subject, {*variant}};
  to.is_reported = true;
  to.original = variant->graph;
  to.history = {{time_now(), folder.runs.back().id, Standing::New, from.subject.release}};
  if (&*variant == &from.best()) std::swap(from.reproducers, to.reproducers);
  from.split_off.insert(id_of(*variant->graph));
  from.variants.erase(variant);
  Memory& memory = folder.memory();
  memory.database().transaction([&] {
    move_failures(memory, from, to);
    memory.save(from);
    memory.save(to);
    memory.save(folder.state);
    folder.load();
  });
  folder.publish();
  return folder.require(to.id);
}

}  // namespace strain
