// Snippets: fixed statements, written as graph text, whose inputs are drawn like an operator's
// arguments and which are then spliced into the graph.
#include <algorithm>
#include <map>

#include "generators/arguments/draft.h"
#include "generators/growth.h"
#include "graph/builtins.h"
#include "graph/operators/rows.h"
#include "graph/parser.h"

namespace strain {
namespace {

struct Snippet {
  Operator signature;
  Graph body;
};

/// `statements` are separated by semicolons, and read the `inputs` that `slots` stand for.
Snippet snippet(Operand self, std::vector<Slot> slots, const std::string& inputs,
                std::string_view statements) {
  std::string text = "def snippet(" + inputs + "):\n ";
  for (char c : statements) text += c == ';' ? std::string("\n ") : std::string(1, c);
  return {{"snippet", Family::Norm, Rounding::Composite, self, std::move(slots)},
          parse_graph(text)};
}

const std::vector<Snippet>& model_pieces() {
  using enum ArgumentKind;
  using rows::choice;
  using rows::floating;
  static const std::vector<Snippet> all = {
      // Attention, written out, in the forms that compilers match.
      snippet(floating(3, 4), {Self, KeyAndValue}, "q, k, v",
              "kt = transpose(k, -2, -1); s = matmul(q, kt); z = div(s, 4.0); p = softmax(z, -1); "
              "y = matmul(p, v)"),
      snippet(
          floating(4, 4), {Self, Twin, Twin}, "q, k, v",
          "a = transpose(q, 1, 2); b = transpose(k, 1, 2); c = transpose(v, 1, 2);"
          "o = scaled_dot_product_attention(a, b, c); t = transpose(o, 1, 2); y = flatten(t, 2)"),
      // The two halves of an encoder layer.
      snippet(floating(3, 3), {{Self, Domain::Small}}, "x",
              "n = size(x, -1); h = layer_norm(x, [n]); a = scaled_dot_product_attention(h, h, h); "
              "y = add(x, a)"),
      snippet(floating(2, 3), {Self, LinearWeight, Region}, "x, w, b",
              "h = linear(x, w, b); g = gelu(h); o = matmul(g, w); r = add(x, o); n = size(x, -1); "
              "y = layer_norm(r, [n])"),
      // A gated feed-forward layer.
      snippet(floating(2, 3), {Self, LinearWeight}, "x, w",
              "h = linear(x, w); g = silu(h); y = mul(g, h)"),
      // Convolution, norm and activation.
      snippet(floating(4, 4), {Self, Filter}, "x, w, b, stride, padding, dilation, groups",
              "c = conv2d(x, w, b, stride, padding, dilation, groups);"
              "n = batch_norm(c, None, None, None, None, True, 0.1, 1e-05, False); y = relu(n)"),
      snippet(floating(3, 4), {Self, Groups, PerChannel}, "x, groups, w",
              "n = group_norm(x, groups, w); y = silu(n)"),
      // RMS norm and layer norm, written out.
      snippet(floating(1, 4), {Self, Alike}, "x, w",
              "wide = to(x, f32); s = pow(wide, 2); m = mean(s, [-1], True); e = add(m, 1e-05); r "
              "= rsqrt(e);"
              "n = mul(wide, r); narrow = type_as(n, x); y = mul(w, narrow)"),
      snippet(floating(1, 4), {Self}, "x",
              "v, m = var_mean(x, [-1], correction=0, keepdim=True); c = sub(x, m); e = add(v, "
              "0.001); r = rsqrt(e);"
              "y = mul(c, r)"),
      // Rotary embedding.
      snippet(floating(2, 4), {Self, Alike, Alike}, "x, c, s",
              "a, b = chunk(x, 2, -1); n = neg(b); r = cat([n, a], -1); p = mul(x, c); q = mul(r, "
              "s); y = add(p, q)"),
      // Quantize and dequantize.
      snippet(floating(), {Self, choice("i8, u8, i16")}, "x, dtype",
              "s = mul(x, 8); r = round(s); z = add(r, 16); c = clamp(z, 0, 127); q = to(c, dtype);"
              "w = type_as(q, x); d = sub(w, 16); y = mul(d, 0.125)"),
      // A masked softmax.
      snippet(floating(2, 4), {Self, Mask}, "x, m",
              "f = masked_fill(x, m, -1000.0); y = softmax(f, -1)"),
  };
  return all;
}

const std::vector<Snippet>& no_ops() {
  static const std::vector<Snippet> all = [] {
    std::vector<Snippet> snippets;
    for (const std::string_view statements : {"y = mul(x, 1)",
                                              "y = mul(x, 1.0)",
                                              "y = add(x, 0)",
                                              "y = sub(x, 0)",
                                              "y = div(x, 1)",
                                              "y = pow(x, 1)",
                                              "y = contiguous(x)",
                                              "y = clone(x)",
                                              "y = alias(x)",
                                              "y = type_as(x, x)",
                                              "y = view_as(x, x)",
                                              "y = slice(x, 0, 0, 9223372036854775807)",
                                              "y = dropout(x, 0.5, False)",
                                              "y = cat([x])",
                                              "y = constant_pad_nd(x, [0, 0])",
                                              "y = roll(x, [0], [0])",
                                              "y = tile(x, [1])",
                                              "y = expand_as(x, x)",
                                              "y = slice_scatter(x, x)",
                                              "y = floor(x)",
                                              "y = flip(x, [])"}) {
      snippets.push_back(snippet(rows::any(), {ArgumentKind::Self}, "x", statements));
    }
    return snippets;
  }();
  return all;
}

using Bindings = std::map<std::string, Argument>;

void substitute(Argument& argument, const Bindings& bindings) {
  if (const auto* name = argument.get_if<Name>()) {
    argument = bindings.at(name->text);
  } else if (auto* list = std::get_if<Argument::List>(&argument.value)) {
    for (Argument& item : *list) substitute(item, bindings);
  }
}

std::optional<std::string> try_splice(Builder& builder, const Snippet& snippet,
                                      const std::string& self_name) {
  const std::optional<Tensor> self = choose_self(builder, snippet.signature, self_name, false);
  if (!self) return std::nullopt;
  Draft draft{builder, snippet.signature, *self};
  const std::optional<Statement> call = draw_statement(draft);
  const auto is_excluded = [&](const Argument& argument) {
    return argument.is<DType>() && !builder.palette().allows(*argument.get_if<DType>());
  };
  if (!call || std::ranges::any_of(call->arguments, is_excluded)) return std::nullopt;

  Bindings bindings;
  for (size_t i = 0; i < snippet.body.inputs.size(); ++i)
    bindings[snippet.body.inputs[i]] = call->arguments.at(i);
  std::string last;
  for (Statement statement : snippet.body.statements) {
    const std::vector<std::string> own_names = std::exchange(statement.results, {});
    for (Argument& argument : statement.arguments) substitute(argument, bindings);
    const auto names = builder.try_add(std::move(statement));
    if (!names || names->size() != own_names.size() ||
        std::ranges::count(*names, unused_result) != 0) {
      return std::nullopt;
    }
    for (size_t i = 0; i < own_names.size(); ++i) bindings[own_names[i]] = variable((*names)[i]);
    last = names->front();
  }
  return last;
}

std::optional<std::string> splice_one_of(Builder& builder, const std::vector<Snippet>& snippets,
                                         const std::string& self, int max_operators) {
  const Snippet& snippet = snippets[builder.random().between(0, std::ssize(snippets) - 1)];
  const auto is_operator = [](const Statement& statement) {
    return builtin_of(statement) != Builtin::Size;
  };
  const auto is_allowed = [&](const Statement& s) {
    return !is_operator(s) || builder.palette().allows(s.op);
  };
  if (std::ranges::count_if(snippet.body.statements, is_operator) > max_operators ||
      !std::ranges::all_of(snippet.body.statements, is_allowed)) {
    return std::nullopt;
  }
  const Builder::Mark mark = builder.mark();
  std::optional<std::string> result = try_splice(builder, snippet, self);
  if (!result) builder.roll_back(mark);
  return result;
}

}  // namespace

bool add_model_piece(Builder& builder, int max_operators) {
  return splice_one_of(builder, model_pieces(), "", max_operators).has_value();
}

std::optional<std::string> add_no_op(Builder& builder, const std::string& self) {
  return splice_one_of(builder, no_ops(), self, 1);
}

}  // namespace strain
