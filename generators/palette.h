// What one graph may be made of. This is swarm testing: with a random part of everything switched
// off, the rest meets itself far more often than it would in a uniform mix.
#pragma once

#include <bitset>
#include <string_view>
#include <vector>

#include "generators/settings.h"
#include "graph/extensions.h"
#include "graph/operators.h"
#include "graph/random.h"

namespace strain {

class Palette {
 public:
  /// Throws InputError when the settings leave no operator or no dtype.
  Palette(const GeneratorSettings& settings, Random random, bool is_large = false);

  bool has(Feature feature) const { return features_[static_cast<size_t>(feature)]; }

  bool has(Extension extension) const { return extensions_[static_cast<size_t>(extension)]; }

  /// Whether the user and the target allow that very name; the swarm has no say in this.
  bool allows(std::string_view op) const;
  bool allows(DType dtype) const;

  const Operator& draw_operator(Random& random) const;
  /// An allowed row of that family or name, or null.
  const Operator* draw_operator(std::string_view family_or_name, Random& random) const;

  /// Nothing when the user's dtypes have none of that class.
  std::optional<DType> draw_dtype(DTypes dtypes, Random& random) const;

  /// Even without the feature `empty`, an operator may use its operand up.
  bool keeps_empty_results() const { return keeps_empty_results_; }

  /// Floats are drawn as multiples of this, so that sums are exact; or 0.
  double step() const { return step_; }
  /// About how many elements a new input may have.
  int64_t element_budget() const { return element_budget_; }

 private:
  struct WeightedRow {
    const Operator* row;
    /// With and without the swarm's say.
    double weight;
    double plain_weight;
  };

  void choose_extensions(Random random, bool is_large);
  void suit_features_to_extensions(Random random);
  bool draws(const Operator& row) const;
  void choose_features(Random& random);
  void choose_landmarks(Random random);
  void choose_tangles(Random random);
  void set_unless_named(bool is_on, std::initializer_list<Feature> features);
  void choose_dtypes(Random& random);
  void choose_operators(Random& random);
  void choose_samples(Random random);
  double factor_on(const Operator& row) const;
  bool is_excluded(std::string_view name) const;
  bool is_focused(std::string_view name) const;

  const GeneratorSettings& settings_;
  std::bitset<extension_names.size()> extensions_;
  std::bitset<feature_names.size()> features_;
  std::vector<DType> allowed_dtypes_;
  std::vector<DType> favoured_dtypes_;
  std::vector<WeightedRow> rows_;
  std::vector<WeightedRow> sampled_rows_;
  bool keeps_empty_results_ = false;
  double step_ = 0;
  int64_t element_budget_ = 0;
};

bool belongs_to(DType dtype, DTypes dtypes);

}  // namespace strain
