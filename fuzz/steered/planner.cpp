#include "fuzz/steered/planner.h"

#include <cmath>

#include "fuzz/campaign/memory.h"
#include "fuzz/guided/working_corpus.h"
#include "fuzz/steered/cuttings.h"
#include "generators/samples/calls.h"
#include "graph/extensions.h"
#include "graph/files.h"
#include "graph/parser.h"

namespace strain {
namespace {

/// In the order of Source, before yields have their say.
constexpr std::array source_shares = {0.12, 0.45, 0.15, 0.12, 0.15, 0.1, 0.4, 2.5, 0.05};
/// Of the pass sieve's turns, those that go to near misses of one of the target's seeds.
constexpr double near_miss_share = 0.3;
/// A seed is the best of so many that are drawn.
constexpr int rival_seeds = 3;
/// Larger cuttings run only when they have been shrunk.
constexpr int64_t most_elements_as_shipped = 1 << 22;
/// In graphs that each reach one new place.
constexpr double gain_of_a_cause = 100;
/// A failure also costs its triage, and its likes mostly show the same bug.
constexpr double cost_of_failing = 3;

size_t index_of(Planner::Source source) { return static_cast<size_t>(source); }

std::string source_tag(Planner::Source source) {
  return "source " + std::to_string(index_of(source));
}

std::string operator_tag(std::string_view op) {
  return "operator " + std::string(without_in_place_suffix(op));
}

std::string family_tag(Family family) { return "family " + std::string(name_of(family)); }

Tags tags_of(const Graph& graph) {
  Tags tags;
  for (const std::string& op : operator_names(graph)) {
    tags.insert(operator_tag(op));
    if (const Operator* row = find_operator(op)) tags.insert(family_tag(row->family));
  }
  for (const Extension extension : extensions_of(graph)) tags.emplace(name_of(extension));
  return tags;
}

bool can_be_mutated(const Graph& graph) {
  const auto has_blocks = [](const Statement& statement) { return !statement.blocks.empty(); };
  return !is_refused(graph) && graph.recordings.empty() &&
         std::ranges::none_of(graph.statements, has_blocks);
}

bool steers(const CampaignOptions& options) {
  return options.is_steered && !options.is_guided && options.count != 0;
}

/// Sources that choose their own operators and lengths can still leave things out.
bool asks_for_certain_graphs(GeneratorSettings settings) {
  settings.without.clear();
  return settings != GeneratorSettings();
}

}  // namespace

Planner::Planner(Checker& checker, const CampaignOptions& options, const Run& run,
                 const std::vector<Finding>& findings)
    : folder_(options.folder),
      run_(run.id),
      stored_(options.folder, run.subject.release),
      follows_reach_(steers(options) && checker.target().info().requests.contains("reachable")) {
  if (!steers(options)) return;
  if (follows_reach_) {
    stored_.begin(checker.target().reachable());
    reached_ = stored_.reached();
  }
  for (const auto& [file, graph] : options.given) add_cuttings(checker, Source::Given, graph);
  if (asks_for_certain_graphs(options.generator)) return;
  const std::set<Depth>& depths = checker.target().info().depths;
  if (depths.contains(Depth::Operators)) seedless_.insert(Source::OperatorSieve);
  if (depths.contains(Depth::Passes)) seedless_.insert(Source::PassSieve);
  if (follows_reach_) seedless_.insert({Source::Common, Source::Tangles});
  // Graphs from elsewhere would not keep to it.
  if (!options.generator.without.empty()) return;
  for (const Finding& finding : findings) {
    if (finding.is_fixed()) add_cuttings(checker, Source::Fixed, *finding.best().graph);
  }
  for (Graph& graph : checker.target().seeds()) add(Source::Target, std::move(graph), false);
  if (!follows_reach_) return;
  // In a new release, they are the quickest way back to what had been reached.
  for (const std::filesystem::path& file : files_of_working_corpus(folder_))
    add(Source::Corpus, load_graph(file), !reached_.empty());
}

void Planner::add(Source source, Graph graph, bool has_run, bool is_mutated) {
  is_mutated &= can_be_mutated(graph);
  if (has_run && !is_mutated) return;
  std::string tag = "seed " + id_of(graph);
  seeds_[index_of(source)].push_back(
      {std::make_shared<const Graph>(std::move(graph)), std::move(tag), has_run, is_mutated});
}

void Planner::add_cuttings(Checker& checker, Source source, const Graph& graph) {
  Graph resolved = graph;
  try {
    OrDeath<PreparedTest> prepared = checker.reference().prepare(graph);
    if (std::holds_alternative<Death>(prepared)) return;
    resolved = std::get<PreparedTest>(std::move(prepared)).test.graph;
  } catch (const InputError&) {
    return;  // The campaign says why when it tries the graph itself.
  }
  for (Graph& piece : cuttings_of(checker.reference(), resolved)) {
    // The campaign runs the whole graph anyway.
    const bool is_whole = piece.statements == resolved.statements;
    Graph small = shrunk(piece);
    const bool has_shrunk = small != piece;
    add(source, std::move(small), is_whole && !has_shrunk);
    if (has_shrunk && !is_whole && most_elements(piece) <= most_elements_as_shipped)
      add(source, std::move(piece), false, false);
  }
}

bool Planner::is_needed() const {
  const std::scoped_lock lock(mutex_);
  return follows_reach_ || seedless_.size() > 1 ||
         !std::ranges::all_of(seeds_, &std::vector<Seed>::empty);
}

double Planner::weight_of(Source source) const {
  double share = source_shares[index_of(source)];
  if (source == Source::Generator && !seedless_.contains(Source::Common))
    share += source_shares[index_of(Source::Common)] + source_shares[index_of(Source::Tangles)];
  const double factor = yield_.factor(source_tag(source));
  // Their operators go wrong together, in lines that have long been reached.
  const bool keeps_its_share = source == Source::Common || source == Source::Tangles;
  return share * (keeps_its_share ? std::max(factor, 1.0) : factor);
}

Planner::Source Planner::draw_source(Random& random) const {
  Source chosen = Source::Generator;
  double total = 0;
  for (size_t i = 0; i < seeds_.size(); ++i) {
    if (!seedless_.contains(static_cast<Source>(i)) && seeds_[i].empty()) continue;
    const double weight = weight_of(static_cast<Source>(i));
    total += weight;
    if (random.chance(weight / total)) chosen = static_cast<Source>(i);
  }
  return chosen;
}

std::vector<Planner::Seed>::iterator Planner::draw_seed(Source source, Random& random) {
  std::vector<Seed>& seeds = seeds_[index_of(source)];
  const auto draw = [&] { return seeds.begin() + random.between(0, std::ssize(seeds) - 1); };
  const auto worth = [&](const Seed& seed) {
    return std::pair(!seed.has_run, yield_.factor(seed.tag));
  };
  auto best = draw();
  for (int i = 1; i < rival_seeds; ++i) {
    if (const auto rival = draw(); worth(*rival) > worth(*best)) best = rival;
  }
  return best;
}

Planner::Plan Planner::plan(Random& random) {
  const std::scoped_lock lock(mutex_);
  const Source source = draw_source(random);
  Plan plan{.source = source, .tags = {source_tag(source)}};
  if (source == Source::PassSieve && !seeds_[index_of(Source::Target)].empty() &&
      random.chance(near_miss_share)) {
    if (const Seed& seed = *draw_seed(Source::Target, random); seed.is_mutated)
      plan.seed = seed.graph;
  }
  if (seedless_.contains(source)) return plan;

  const auto best = draw_seed(source, random);
  plan.seed = best->graph;
  plan.is_unchanged = !std::exchange(best->has_run, true);
  plan.tags.insert(best->tag);
  if (!best->is_mutated) seeds_[index_of(source)].erase(best);
  return plan;
}

void Planner::weigh(GeneratorSettings& settings) const {
  if (!follows_reach_) return;
  const std::scoped_lock lock(mutex_);
  for (const std::string_view op : generated_operators()) {
    const Operator* row = find_operator(op);
    settings.weights.try_emplace(std::string(op), 1).first->second *=
        yield_.factor(operator_tag(op)) *
        (row != nullptr ? yield_.factor(family_tag(row->family)) : 1);
  }
  for (auto& [extension, share] : settings.extensions) share *= yield_.factor(extension);
}

void Planner::note(const Plan& plan, const Suspect& result, const Reach& reach) {
  const auto& [graph, verdict] = result.failure;
  Tags tags = tags_of(graph);
  tags.insert(plan.tags.begin(), plan.tags.end());
  const std::scoped_lock lock(mutex_);
  const Places news = add_places(reached_, reach.places);
  add_places(reached_in_this_run_, news);
  double count = 0;
  for (const auto& [group, places] : news) count += static_cast<double>(places.size());
  yield_.note_graph(tags, std::log2(1 + count),
                    reach.seconds * (verdict.is_finding() ? cost_of_failing : 1));
  if (verdict.is_finding()) failing_[result.origin.index] = std::move(tags);
  if (news.empty() || verdict.status != Verdict::Status::Agree || plan.is_unchanged) return;
  keep_in_working_corpus(folder_, graph);
  add(Source::Corpus, graph, true);
}

void Planner::note(const std::vector<Finding>& findings) {
  const std::scoped_lock lock(mutex_);
  for (const Finding& finding : findings) {
    if (!finding.is_new || finding.severity() > Severity::High) continue;
    if (const auto graph = failing_.extract(finding.variants.front().origin.index))
      yield_.credit(graph.mapped(), gain_of_a_cause);
  }
}

void Planner::save() const {
  const std::scoped_lock lock(mutex_);
  stored_.save(run_, reached_in_this_run_);
}

}  // namespace strain
