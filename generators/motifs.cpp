// Motifs: chains of operator families whose order is what matters. Each link's operator and
// arguments are drawn as usual, so a motif names a shape of program and never a particular one.
#include <algorithm>

#include "generators/growth.h"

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

const std::vector<Motif>& motifs() {
  using enum Link::Source;
  using enum Link::Effect;
  static const std::vector<std::string_view> writers = {"pointwise", "add",   "mul",     "copy_",
                                                        "copy_",     "fill_", "indexing"};
  static const std::vector<std::string_view> readers = {"pointwise", "moves", "casts", "indexing",
                                                        "flip"};
  static const std::vector<std::string_view> reorders = {"transpose", "permute", "views"};
  static const std::vector<std::string_view> broadcasts = {"add", "mul", "where", "pointwise"};
  static const std::vector<std::string_view> folds = {"reductions", "reductions", "sum",
                                                      "softmaxes",  "norms",      "scans"};
  static const std::vector<Motif> all = {
      // Functionalization: writes through views, and reads that must happen before them.
      {{{"views"}}, {writers, Writes}},
      {{{"views"}}, {{"views"}}, {writers, Writes}, {readers, Reads, Origin}},
      {{{"views"}}, {{"views"}, Reads, Origin}, {writers, Writes}},
      {{readers}, {writers, Writes, Origin}},
      {{{"views"}}, {readers}, {{"views"}, Reads, Origin}, {writers, Writes}},
      {{writers, Writes}, {readers}, {writers, Writes, Origin}},
      {{{"no-op"}}, {writers, Writes}},
      {{{"no-op"}}, {{"transpose", "unsqueeze", "squeeze", "t"}, Writes}},
      {{{"pointwise", "clone"}}, {writers, Writes}, {reorders}, {folds}},
      {{{"no-op"}}},
      {{{"factories"}}, {{"pointwise", "scans", "reductions", "moves", "indexing"}}},
      // Fusion and vectorization: loops whose operands disagree on the innermost dimension.
      {{reorders}, {broadcasts}, {folds}},
      {{broadcasts}, {folds}, {broadcasts}},
      {{reorders},
       {{"pointwise"}},
       {{"constant_pad_nd", "cat", "moves"}},
       {{"matmuls", "reductions", "pointwise"}}},
      {{{"constant_pad_nd", "cat", "moves"}}, {folds}},
      {{{"casts"}}, {{"pointwise"}}, {{"casts"}}},
      {{folds}, {folds, Reads, Origin}, {broadcasts}},
      {{{"matmuls", "convolutions"}}, {broadcasts}, {{"pointwise"}}},
      {{{"sorting", "argmax"}}, {{"indexing"}, Reads, Origin}},
  };
  return all;
}

std::optional<std::string> add_link(Builder& builder, const Link& link, const std::string& self) {
  const bool writes = link.effect == Link::Effect::Writes;
  for (int attempt = 0; attempt < tries_per_link; ++attempt) {
    const std::string_view choice = builder.random().pick(link.choices);
    std::optional<std::string> result;
    if (choice == "no-op") {
      result = add_no_op(builder, self);
    } else if (const Operator* row = builder.palette().draw_operator(choice, builder.random())) {
      result = add_operator(builder, *row, {self, writes, writes && builder.random().chance(0.4)});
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
  const Motif& motif = motifs()[builder.random().between(0, std::ssize(motifs()) - 1)];
  const bool writes = std::ranges::count(motif, Link::Effect::Writes, &Link::effect) != 0;
  if (std::ssize(motif) > max_operators || (writes && !builder.palette().has(Feature::Mutation)))
    return false;

  std::string origin;
  std::string previous;
  for (const Link& link : motif) {
    const std::optional<std::string> result =
        add_link(builder, link, link.source == Link::Source::Origin ? origin : previous);
    // What there is of the chain is as good as any other operators.
    if (!result) break;
    if (previous.empty()) origin = origin_of_last(builder);
    previous = *result;
  }
  return !previous.empty();
}

}  // namespace strain
