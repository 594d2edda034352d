#include "generators/palette.h"

#include <algorithm>
#include <map>

#include "generators/samples/calls.h"
#include "generators/tangles.h"

namespace strain {
namespace {

/// The share of palettes that have each feature, in the order of Feature.
constexpr std::array<double, static_cast<size_t>(Feature::Landmarks)> feature_shares = {
    0.5, 0.15, 0.6,  0.4,  0.25, 0.3,  0.5, 0.4, 0.45,
    0.1, 0.15, 0.25, 0.15, 0.1,  0.08, 1.0, 0.6, 0.2};

constexpr double landmark_share = 0.15;
constexpr double tangle_share = 0.06;
/// Of the operators in a graph that has the feature `samples`.
constexpr double sampled_share = 0.7;
/// Of the draws of a row whose operator has learned calls too. They have what the row leaves out.
constexpr double learned_form_share = 0.2;

/// A family's share of the draws, whatever the number of its rows.
double family_weight(Family family) {
  switch (family) {
    case Family::Pointwise: return 30;
    case Family::Random: return 20;
    case Family::View: return 16;
    case Family::Reduction: return 11;
    case Family::Move: return 9;
    case Family::Cast:
    case Family::Index: return 7;
    // Layers are seldom valid at the first try, and each has many arguments to go wrong in.
    case Family::Pool: return 5;
    case Family::Matmul:
    case Family::Factory:
    case Family::Softmax:
    case Family::Convolution:
    case Family::Interpolation:
    case Family::Norm:
    case Family::Loss: return 3;
    case Family::Scan:
    case Family::Sort: return 2;
    default: return 1;
  }
}

/// Models are mostly made of these, and so are compilers' rewrite rules.
double popularity(std::string_view name) {
  constexpr std::array<std::string_view, 14> common = {
      "add",   "mul",    "sub",       "div",     "where", "sum", "cat",
      "slice", "select", "transpose", "permute", "view",  "to",  "constant_pad_nd"};
  if (std::ranges::count(common, name) != 0) return 4;
  return name.starts_with("special_") || (name.ends_with("_copy") && name != "index_copy") ? 0.3
                                                                                           : 1;
}

std::optional<Extension> extension_of(const Operator& row) {
  if (row.family == Family::Random) return Extension::Random;
  const bool is_complex =
      row.self.dtypes == DTypes::Complex || row.self.dtypes == DTypes::ComplexPart;
  return is_complex ? std::optional(Extension::Complex) : std::nullopt;
}

template <typename Items, typename Weight>
const typename Items::value_type* draw_weighted(const Items& items, const Weight& weight,
                                                Random& random) {
  double total = 0;
  for (const auto& item : items) total += weight(item);
  double remaining = random.unit() * total;
  for (const auto& item : items) {
    remaining -= weight(item);
    if (remaining < 0) return &item;
  }
  return nullptr;
}

}  // namespace

bool belongs_to(DType dtype, DTypes dtypes) {
  switch (dtypes) {
    case DTypes::Numeric: return dtype != DType::Bool;
    case DTypes::Floating: return is_inexact(dtype);
    case DTypes::Integral: return !is_inexact(dtype);
    case DTypes::Complex: return is_complex(dtype);
    case DTypes::ComplexPart: return is_floating(dtype) && size_of(dtype) >= 4;
    case DTypes::Any: break;
  }
  return true;
}

Palette::Palette(const GeneratorSettings& settings, Random random, bool is_large)
    : settings_(settings) {
  // By streams of their own, so that the other graphs of a seed do not depend on the shares.
  const uint64_t aside = Random(random).next();
  choose_extensions(Random(splitmix(aside, 1)), is_large);
  choose_features(random);
  suit_features_to_extensions(Random(splitmix(aside, 2)));
  if (!is_large) choose_tangles(Random(splitmix(aside, 6)));
  if (!is_large) choose_landmarks(Random(splitmix(aside, 4)));
  keeps_empty_results_ =
      has(Feature::Empty) || (!is_excluded("empty") && Random(splitmix(aside, 5)).chance(0.4));
  choose_dtypes(random);
  choose_operators(random);
  if (!is_large || rows_.empty()) choose_samples(Random(splitmix(aside, 3)));
  if (rows_.empty() && sampled_rows_.empty())
    throw InputError("no operator is left that the target supports");
  step_ = random.pick({0.0, 0.0, 1.0, 0.25});
  element_budget_ = random.pick({24, 64, 64, 160, 160, 400, 400, 1200});
  if (has(Feature::Landmarks)) element_budget_ = random.pick({32, 64, 96});
  if (!is_large) return;
  features_[static_cast<size_t>(Feature::Large)] = true;
  element_budget_ = settings.large_elements >> random.pick({0, 1, 2, 2, 3, 3, 4, 5});
  // A long sum of rounded terms has a wide envelope, and one of small integers is exact.
  if (random.chance(0.7)) step_ = 1;
}

bool Palette::is_excluded(std::string_view name) const {
  return std::ranges::count(settings_.without, name) != 0;
}

bool Palette::is_focused(std::string_view name) const {
  return std::ranges::count(settings_.only, name) != 0;
}

void Palette::choose_extensions(Random random, bool is_large) {
  std::bitset<extension_names.size()> named;
  for (const std::string& word : settings_.only) {
    std::optional<Extension> extension;
    if (const std::optional<DType> dtype = dtype_named(word)) extension = extension_of(*dtype);
    if (word == name_of(Family::Random)) extension = Extension::Random;
    if (const Operator* row = find_operator(word)) extension = extension_of(*row);
    if (extension) named[static_cast<size_t>(*extension)] = true;
  }
  for (size_t i = 0; i < extension_names.size(); ++i) {
    const auto share = settings_.extensions.find(std::string(extension_names[i]));
    const bool drawn = random.chance(share != settings_.extensions.end() ? share->second : 0);
    extensions_[i] = !is_excluded(extension_names[i]) &&
                     ((drawn && !is_large) || named[i] || is_focused(extension_names[i]));
  }
}

void Palette::set_unless_named(bool is_on, std::initializer_list<Feature> features) {
  for (const Feature feature : features) {
    const std::string_view name = feature_names[static_cast<size_t>(feature)];
    if (!is_excluded(name) && !is_focused(name)) features_[static_cast<size_t>(feature)] = is_on;
  }
}

void Palette::suit_features_to_extensions(Random random) {
  const auto set = [&](Extension extension, bool is_on, std::initializer_list<Feature> features) {
    if (has(extension)) set_unless_named(is_on, features);
  };
  using enum Feature;
  const bool differentiates = random.chance(0.5);
  set(Extension::GradModes, true, {Gradients});
  set(Extension::Autocast, differentiates, {Gradients});
  set(Extension::Autocast, true, {Models});
  set(Extension::ControlFlow, false, {Mutation, Out});
  set(Extension::Transforms, false, {Gradients, Mutation, Out});
  set(Extension::Checkpoints, true, {Gradients});
  set(Extension::CustomOps, differentiates, {Gradients});
  set(Extension::CustomOps, !differentiates, {Mutation});
  set(Extension::Numbers, true, {Calls, Dynamic});
  set(Extension::Spellings, true, {Calls, Scalars});
  set(Extension::Random, differentiates, {Gradients});
  set(Extension::Refusals, false, {Calls, Gradients});
}

bool Palette::draws(const Operator& row) const {
  const std::optional<Extension> needed = extension_of(row);
  return !row.slots.empty() && (!needed || has(*needed)) && allows(row.name);
}

void Palette::choose_features(Random& random) {
  for (size_t i = 0; i < feature_shares.size(); ++i) {
    const bool drawn = random.chance(feature_shares[i]);
    features_[i] = !is_excluded(feature_names[i]) && (drawn || is_focused(feature_names[i]));
  }
  // Further calls test guards, and only by what differs between them.
  for (const Feature varying : {Feature::Dynamic, Feature::Scalars, Feature::Offsets}) {
    const auto i = static_cast<size_t>(varying);
    if (random.chance(0.6) && has(Feature::Calls) && !is_excluded(feature_names[i]))
      features_[i] = true;
  }
}

/// Their results are often not finite, which only `edges` allows.
void Palette::choose_landmarks(Random random) {
  if (is_excluded("landmarks") || is_excluded("edges")) return;
  const bool is_drawn = random.chance(landmark_share) && !has(Feature::Tangles);
  if (!is_drawn && !is_focused("landmarks")) return;
  features_[static_cast<size_t>(Feature::Landmarks)] = true;
  features_[static_cast<size_t>(Feature::Edges)] = true;
}

void Palette::choose_tangles(Random random) {
  using enum Feature;
  if (is_excluded("tangles") || is_excluded("mutation")) return;
  const bool is_drawn = random.chance(tangle_share) && settings_.only.empty() && extensions_.none();
  if (!is_drawn && !is_focused("tangles")) return;
  features_[static_cast<size_t>(Tangles)] = true;
  set_unless_named(true, {Mutation});
  set_unless_named(random.chance(0.4), {Out});
  set_unless_named(random.chance(0.1), {Gradients});
  set_unless_named(false, {Promotion, Empty, Motifs, Models});
}

void Palette::choose_dtypes(Random& random) {
  const bool focuses =
      std::ranges::any_of(all_dtypes, [&](DType d) { return is_focused(name_of(d)); });
  for (DType dtype : all_dtypes) {
    const std::optional<Extension> needed = extension_of(dtype);
    if (needed && !has(*needed)) continue;
    const bool drawn = needed || random.chance(dtype == DType::F32 ? 0.6 : 0.2) ||
                       (dtype == DType::F32 && has(Extension::Autocast));
    if (is_excluded(name_of(dtype)) || (focuses && !is_focused(name_of(dtype)))) continue;
    allowed_dtypes_.push_back(dtype);
    if (drawn) favoured_dtypes_.push_back(dtype);
  }
  if (allowed_dtypes_.empty()) throw InputError("every dtype is excluded");
}

void Palette::choose_operators(Random& random) {
  std::map<Family, double> popularity_of_family;
  for (const Operator& row : operator_table()) {
    if (!draws(row)) continue;
    // Rare functions have the most landmarks.
    const double weight = has(Feature::Landmarks) ? 1 : popularity(row.name);
    rows_.push_back({&row, 0, weight});
    popularity_of_family[row.family] += weight;
  }

  std::map<Family, double> swarm_factor;
  // Not zero, so that a graph can still be finished when the rest has nothing to work on.
  for (const auto& [family, total] : popularity_of_family)
    swarm_factor[family] = random.chance(0.55) ? 1 : 0.01;
  if (has(Feature::Landmarks)) swarm_factor[Family::Pointwise] = 3;
  if (has(Extension::Random)) swarm_factor[Family::Random] = 1;
  if (has(Extension::Autocast))
    swarm_factor[Family::Matmul] = swarm_factor[Family::Convolution] = 8;
  if (has(Extension::Float8)) swarm_factor[Family::Cast] = 4;
  if (has(Extension::Refusals)) swarm_factor[Family::Index] = 3;
  for (auto& [row, weight, plain_weight] : rows_) {
    plain_weight *=
        family_weight(row->family) / popularity_of_family[row->family] * factor_on(*row);
    weight = has(Feature::Tangles) ? weight_in_a_tangle(*row) * factor_on(*row)
                                   : plain_weight * swarm_factor[row->family];
  }
}

void Palette::choose_samples(Random random) {
  const double share = has(Feature::Tangles) ? 0 : settings_.sample_share;
  const bool is_drawn = !is_excluded("samples") && (random.chance(share) || is_focused("samples"));
  features_[static_cast<size_t>(Feature::Samples)] = is_drawn;
  if (!is_drawn && settings_.only.empty() && !rows_.empty()) return;
  for (const Operator& row : sampled_rows()) {
    const Operator* own = find_operator(row.name);
    const bool has_row =
        own != nullptr && !own->slots.empty() && without_in_place_suffix(own->name) == row.name;
    const bool is_named = !has_row && is_focused(row.name);
    // The table's own operators are drawn often enough anyway.
    const double weight = factor_on(row) * (has_row ? 0.5 : 1);
    if ((is_drawn || is_named || rows_.empty()) && allows(row.name))
      sampled_rows_.push_back({&row, weight, weight});
  }
}

double Palette::factor_on(const Operator& row) const {
  const auto factor = settings_.weights.find(std::string(without_in_place_suffix(row.name)));
  return factor == settings_.weights.end() ? 1 : factor->second;
}

bool Palette::allows(std::string_view op) const {
  return (settings_.supported.empty() || settings_.supported.contains(op)) &&
         allows_operator(settings_, op);
}

bool Palette::allows(DType dtype) const { return std::ranges::count(allowed_dtypes_, dtype) != 0; }

const Operator& Palette::draw_operator(Random& random) const {
  const bool is_sampled = !sampled_rows_.empty() && (rows_.empty() || random.chance(sampled_share));
  const std::vector<WeightedRow>& rows = is_sampled ? sampled_rows_ : rows_;
  const WeightedRow* drawn =
      draw_weighted(rows, [](const WeightedRow& r) { return r.weight; }, random);
  const Operator& row = *(drawn != nullptr ? drawn : &rows.front())->row;
  if (settings_.sample_share == 0 || is_excluded("samples") || has(Feature::Large) ||
      !random.chance(learned_form_share))
    return row;
  const auto learned = std::ranges::find(sampled_rows(), row.name, &Operator::name);
  return learned != sampled_rows().end() ? *learned : row;
}

const Operator* Palette::draw_operator(std::string_view family_or_name, Random& random) const {
  const auto weight = [&](const WeightedRow& r) {
    return r.row->name == family_or_name || name_of(r.row->family) == family_or_name
               ? r.plain_weight
               : 0;
  };
  const WeightedRow* drawn = draw_weighted(rows_, weight, random);
  return drawn != nullptr ? drawn->row : nullptr;
}

std::optional<DType> Palette::draw_dtype(DTypes dtypes, Random& random) const {
  const auto weight = [&](DType dtype) {
    if (!belongs_to(dtype, dtypes)) return 0.0;
    if (std::ranges::count(favoured_dtypes_, dtype) != 0) return 1.0;
    return dtype == DType::F32 ? 0.03 : 0.01;
  };
  const DType* drawn = draw_weighted(allowed_dtypes_, weight, random);
  return drawn != nullptr ? std::optional(*drawn) : std::nullopt;
}

}  // namespace strain
