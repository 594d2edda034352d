// Motifs: chains of operator families whose order is what matters. Each link's operator and
// arguments are drawn as usual, so a motif names a shape of program and never a particular one.
#include <algorithm>
#include <utility>

#include "generators/growth.h"
#include "generators/operands.h"
#include "graph/walk.h"

namespace strain {
namespace {

constexpr int tries_per_link = 5;

struct Link {
  enum class Source : uint8_t { Previous, Origin };
  enum class Effect : uint8_t { Reads, Writes };

  /// Families or operators, one of which is drawn; "no-op" is a snippet that changes nothing.
  std::vector<std::string_view> choices;
  Effect effect = Effect::Reads;
  Source source = Source::Previous;
};

using Motif = std::vector<Link>;

using Choices = std::vector<std::string_view>;

/// Writes through views, and reads that must happen before them.
const std::vector<Motif>& functionalization_motifs() {
  using enum Link::Source;
  using enum Link::Effect;
  static const Choices writers = {"pointwise", "add", "mul", "copy_", "copy_", "fill_", "indexing"};
  static const Choices readers = {"pointwise", "moves", "casts", "indexing", "flip"};
  static const std::vector<Motif> all = {
      {{{"views"}}, {writers, Writes}},
      {{{"views"}}, {{"views"}}, {writers, Writes}, {readers, Reads, Origin}},
      {{{"views"}}, {{"views"}, Reads, Origin}, {writers, Writes}},
      {{readers}, {writers, Writes, Origin}},
      {{{"moves", "flip", "roll", "scans", "softmaxes"}}, {{"copy_", "add"}, Writes, Origin}},
      {{{"views"}}, {readers}, {{"views"}, Reads, Origin}, {writers, Writes}},
      {{writers, Writes}, {readers}, {writers, Writes, Origin}},
      {{{"no-op"}}, {writers, Writes}},
      {{{"no-op"}}, {{"transpose", "unsqueeze", "squeeze", "t"}, Writes}},
      {{{"pointwise", "clone"}}, {writers, Writes}, {{"transpose", "permute"}}, {{"reductions"}}},
      {{{"no-op"}}},
      {{{"factories"}}, {{"pointwise", "scans", "reductions", "moves", "indexing"}}},
      {{{"sorting", "argmax"}}, {{"indexing"}, Reads, Origin}},
  };
  return all;
}

/// For fusers and vectorizers: loops whose operands disagree on the innermost dimension.
const std::vector<Motif>& loop_motifs() {
  using enum Link::Source;
  using enum Link::Effect;
  static const Choices reorders = {"transpose", "transpose", "permute", "permute", "views"};
  static const Choices broadcasts = {"add", "mul", "where", "pointwise"};
  static const Choices folds = {"reductions", "reductions", "sum",   "mean",
                                "amax",       "softmaxes",  "norms", "scans"};
  static const std::vector<Motif> all = {
      {{reorders}, {broadcasts}, {folds}, {broadcasts}},
      {{reorders}, {broadcasts}, {folds}},
      {{broadcasts}, {folds}, {broadcasts}},
      {{reorders}, {broadcasts}, {broadcasts}, {folds}},
      {{{"norms"}}, {folds}},
      {{reorders},
       {{"pointwise"}},
       {{"constant_pad_nd", "cat", "moves"}},
       {{"matmuls", "reductions", "pointwise"}}},
      {{{"constant_pad_nd", "cat", "moves"}}, {folds}},
      {{{"casts"}}, {{"pointwise"}}, {{"casts"}}},
      {{folds}, {folds, Reads, Origin}, {broadcasts}},
      {{{"matmuls", "convolutions"}}, {broadcasts}, {{"pointwise"}}},
  };
  return all;
}

/// An input that gives loops real work. Compilers unroll a short reduction, and tile only what has
/// several long dimensions.
std::optional<Tensor> new_block(Builder& builder) {
  Random& random = builder.random();
  Extents shape = {random.between(8, 19), random.between(2, 19), random.between(2, 11)};
  if (random.chance(0.2)) shape.emplace_back(random.between(1, 3));
  random.shuffle(shape);
  const std::optional<DType> dtype = builder.palette().draw_dtype(DTypes::Numeric, random);
  return dtype ? new_tensor(builder, *dtype, shape, Domain::Any) : std::nullopt;
}

/// Mostly the dimension that is consecutive in memory, as in a channels-last tensor.
int channel_dim_of(Builder& builder, const std::string& name) {
  const Tensor* tensor = builder.find(name);
  if (tensor == nullptr || tensor->rank() == 0) return 0;
  if (tensor->dense_dim && builder.random().chance(0.75)) return *tensor->dense_dim;
  return static_cast<int>(builder.random().between(0, tensor->rank() - 1));
}

std::optional<std::string> add_link(Builder& builder, const Link& link, const std::string& self,
                                    std::optional<int> channel_dim) {
  const bool writes = link.effect == Link::Effect::Writes;
  for (int attempt = 0; attempt < tries_per_link; ++attempt) {
    const std::string_view choice = builder.random().pick(link.choices);
    std::optional<std::string> result;
    if (choice == "no-op") {
      result = add_no_op(builder, self);
    } else if (const Operator* row = builder.palette().draw_operator(choice, builder.random())) {
      result = add_operator(builder, *row,
                            {self, writes, writes && builder.random().chance(0.4), channel_dim});
    }
    if (result) return result;
  }
  return std::nullopt;
}

/// The tensor that the statement at the end of the graph was applied to.
std::string origin_of_last(const Builder& builder) {
  std::string origin;
  for_each_use(builder.graph().statements.back(), [&](const Name& name, Location) {
    if (origin.empty() && builder.find(name.text) != nullptr) origin = name.text;
  });
  return origin;
}

}  // namespace

bool add_motif(Builder& builder, int max_operators) {
  Random& random = builder.random();
  const bool is_about_loops = random.chance(0.5);
  const Motif motif = random.pick(is_about_loops ? loop_motifs() : functionalization_motifs());
  const bool writes = std::ranges::count(motif, Link::Effect::Writes, &Link::effect) != 0;
  if (std::ssize(motif) > max_operators || (writes && !builder.palette().has(Feature::Mutation)))
    return false;

  const Builder::Mark mark = builder.mark();
  const std::optional<Tensor> block =
      is_about_loops && random.chance(0.7) ? new_block(builder) : std::nullopt;
  std::string origin;
  std::string previous = block ? block->name : "";
  bool has_grown = false;
  for (const Link& link : motif) {
    const auto channel_dim =
        is_about_loops ? std::optional(channel_dim_of(builder, previous)) : std::nullopt;
    const std::optional<std::string> result = add_link(
        builder, link, link.source == Link::Source::Origin ? origin : previous, channel_dim);
    // What there is of the chain is as good as any other operators.
    if (!result) break;
    if (!std::exchange(has_grown, true)) origin = origin_of_last(builder);
    previous = *result;
  }
  if (!has_grown) builder.roll_back(mark);
  return has_grown;
}

}  // namespace strain
