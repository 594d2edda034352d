// What a user, or a target's limits, can ask of the generator. This header needs no LibTorch.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace strain {

/// The parts of the generator that can be switched off, beside operators, families and dtypes.
enum class Feature : uint8_t {
  Mutation,   ///< In-place operators, those that change a layout too.
  Out,        ///< `out=` arguments.
  Layouts,    ///< Inputs that are permuted, gapped, expanded or overlapping.
  Offsets,    ///< Inputs at a storage offset.
  Aliasing,   ///< Inputs that share a storage, or are one tensor.
  Calls,      ///< More than one call.
  Dynamic,    ///< Sizes that change between calls, and options(dynamic=True).
  Scalars,    ///< Numbers as arguments of the graph.
  Promotion,  ///< Operands of different dtypes.
  Edges,      ///< Integer limits, signed zero, infinities and NaN.
  Empty,      ///< Tensors without elements.
  Constants,  ///< tensor(...) statements.
  Gradients,
  Parameters,
  Breaks,
  Options,
  Motifs,     ///< Short chains aimed at functionalization, fusion and vectorization.
  Models,     ///< Pieces of real models.
  Landmarks,  ///< Inputs that ignore an operator's domain (generators/landmarks.h).
  Tangles,    ///< Views, reads and writes of one or two storages (generators/tangles.h).
  // The shares of these two are in the settings.
  Large,    ///< The sizes of real models.
  Samples,  ///< Learned calls (generators/samples/calls.h).
};

inline constexpr std::array<std::string_view, 22> feature_names = {
    "mutation",  "out",        "layouts",   "offsets", "aliasing", "calls",
    "dynamic",   "scalars",    "promotion", "edges",   "empty",    "constants",
    "gradients", "parameters", "breaks",    "options", "motifs",   "models",
    "landmarks", "tangles",    "large",     "samples"};

struct GeneratorSettings {
  int min_operators = 3;
  int max_operators = 12;
  /// Names of operators, families, dtypes, features and extensions. Where `only` names operators or
  /// families, no others are drawn, and likewise for dtypes. The features that it names are always
  /// on.
  std::vector<std::string> only;
  std::vector<std::string> without;
  /// The operators that the target supports; empty for all.
  std::set<std::string, std::less<>> supported;
  /// Compile options, such as "opt_level=2", and the share of graphs that get each. With a prefix
  /// such as "random: ", only graphs with that extension do.
  std::map<std::string, double> options;
  /// The extensions of the language (graph/extensions.h), and the share of graphs that get each.
  std::map<std::string, double> extensions;
  /// Factors on how often operators are drawn, by name.
  std::map<std::string, double> weights;
  /// The share of graphs that have the feature `large`, and the elements that such an input may
  /// have.
  double large_share = 0;
  int64_t large_elements = 1 << 20;
  /// The share of the other graphs that have the feature `samples`.
  double sample_share = 0;

  bool operator==(const GeneratorSettings&) const = default;
};

/// Whether they allow that very name, such as "add_".
bool allows_operator(const GeneratorSettings& settings, std::string_view op);

/// Throws InputError when a name is unknown or the sizes make no sense.
void check_settings(const GeneratorSettings& settings);

}  // namespace strain
