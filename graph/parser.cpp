#include "graph/parser.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <set>
#include <utility>

#include "graph/builtins.h"
#include "graph/operators.h"
#include "graph/printer.h"
#include "graph/token_reader.h"
#include "graph/walk.h"

namespace strain {
namespace {

constexpr int max_depth = 16;

template <typename T>
T require(const Argument& argument, std::string_view what) {
  if (const T* value = argument.get_if<T>()) return *value;
  throw InputError(fmt::format("expected {}", what), argument.location);
}

Shape require_integers(const Argument& argument) {
  Shape integers;
  for (const Argument& item : require<Argument::List>(argument, "a list of integers")) {
    integers.push_back(require<int64_t>(item, "an integer"));
  }
  return integers;
}

[[noreturn]] void fail_unknown(const Keyword& keyword, std::string_view known) {
  throw InputError(fmt::format("unknown keyword '{}'; there are: {}", keyword.name, known),
                   keyword.value.location);
}

void apply_tensor_keyword(const Keyword& keyword, TensorSpec& tensor) {
  const auto& [name, value] = keyword;
  if (name == "strides") {
    tensor.strides = require_integers(value);
  } else if (name == "offset") {
    tensor.offset = require<int64_t>(value, "an integer");
  } else if (name == "storage") {
    tensor.storage = require<std::string>(value, "a name in quotes");
  } else if (name == "values" && value.is<std::string>()) {
    tensor.recording = *value.get_if<std::string>();
  } else if (name == "values") {
    tensor.values = require<Argument::List>(value, "a flat list, or a recording's key");
    if (tensor.values.empty() && element_count(tensor.shape) != 0) {
      throw InputError("the list of values is empty", value.location);
    }
  } else if (name == "range") {
    tensor.range = require<Argument::List>(value, "[low, high]");
    if (tensor.range.size() != 2) throw InputError("expected [low, high]", value.location);
  } else if (name == "step") {
    tensor.step = as_double(element_of(value, DType::F64));
  } else if (name == "edges") {
    tensor.edges = require<bool>(value, "True or False");
  } else if (name == "seed") {
    tensor.seed = require<int64_t>(value, "an integer");
  } else if (name == "grad") {
    tensor.grad = require<bool>(value, "True or False");
  } else {
    fail_unknown(keyword, "strides, offset, storage, values, range, step, edges, seed, grad");
  }
}

/// Checks the version line, and returns the comment lines that follow it.
std::vector<std::string> read_header(std::string_view text) {
  std::vector<std::string> comments;
  for (bool first = true; text.starts_with('#'); first = false) {
    const size_t end = std::min(text.find_first_of("\r\n"), text.size());
    const std::string_view line = text.substr(0, end).substr(text.starts_with("# ") ? 2 : 1);
    text.remove_prefix(std::min(text.size(), end + (text.substr(end, 2) == "\r\n" ? 2 : 1)));

    constexpr std::string_view magic = "strain ";
    const bool is_version = first && line.starts_with(magic) &&
                            line.find_first_not_of("0123456789 \t", magic.size()) == line.npos;
    if (!is_version) {
      std::ranges::replace(comments.emplace_back(line), '\0', ' ');  // As they are printed.
    } else if (const std::string version(line.substr(magic.size()));
               std::strtol(version.c_str(), nullptr, 10) > format_version) {
      throw InputError(
          fmt::format("this file has format version {}, and this Strain reads up to {}", version,
                      format_version),
          {1, 1});
    }
  }
  return comments;
}

/// Of a comment such as "# from model.py:12 in layers.0".
Source source_in(std::string_view comment) {
  constexpr std::string_view start = "# from ";
  constexpr std::string_view before_module = " in ";
  if (!comment.starts_with(start)) return {};
  comment.remove_prefix(start.size());
  for (size_t colon = comment.find(':'); colon != comment.npos;
       colon = comment.find(':', colon + 1)) {
    Source source;
    const char* end = std::from_chars(comment.begin() + colon + 1, comment.end(), source.line).ptr;
    const std::string_view rest(end, comment.end());
    if (!source.is_known() || (!rest.empty() && !rest.starts_with(before_module))) continue;
    source.file = comment.substr(0, colon);
    source.module = rest.substr(std::min(rest.size(), before_module.size()));
    for (std::string* text : {&source.file, &source.module}) std::ranges::replace(*text, '\0', ' ');
    return source;
  }
  return {};
}

class Parser {
 public:
  explicit Parser(std::string_view text) : in_(tokenize(text)) {}

  Graph run() && {
    while (in_.peek().kind != Token::Kind::EndOfFile) read_top_level();
    if (graph_.location.line == 0) in_.fail_expecting("'def graph(...):'");
    read_unreserved_dtypes();
    return std::move(graph_);
  }

 private:
  void read_top_level() {
    const Location location = in_.peek().location;
    if (in_.sees("def")) return read_function();
    if (in_.sees("=", 1) && (in_.sees("parameter", 2) || in_.sees("buffer", 2))) {
      read_parameter();
    } else if (in_.accept("call")) {
      read_call(location);
    } else if (in_.accept("options")) {
      for (Keyword& option : in_.read_arguments([&] { in_.fail_expecting("name=value"); })) {
        set_keyword(graph_.options, option.name, std::move(option.value));
      }
    } else if (in_.accept("expect")) {
      read_expectation(location);
    } else if (in_.accept("recordings")) {
      in_.expect("(");
      graph_.recordings_file = require<std::string>(in_.read_argument(), "a file name in quotes");
      in_.accept(",");
      in_.expect(")");
    } else if (in_.accept("reproduces")) {
      read_rate(location);
    } else {
      in_.fail_expecting(
          "def, call, options, expect, recordings, reproduces or a parameter (statements are "
          "indented, and come before the return)");
    }
    in_.expect_end_of_line();
  }

  void read_function() {
    if (graph_.location.line != 0) throw InputError("a file holds one function", here());
    graph_.location = here();
    Block body = read_definition().second;
    graph_.inputs = std::move(body.parameters);
    graph_.statements = std::move(body.statements);
    graph_.outputs = std::move(body.results);
  }

  /// With its name.
  std::pair<std::string, Block> read_definition() {
    const int column = here().column;
    Block block;
    in_.expect("def");
    std::string name = in_.read_word("the function's name");
    in_.expect("(");
    in_.read_items(")", [&] { block.parameters.push_back(in_.read_name()); });
    in_.expect(":");
    in_.expect_end_of_line();
    variables_.insert(block.parameters.begin(), block.parameters.end());
    read_suite(column, {}, block);
    return {std::move(name), std::move(block)};
  }

  /// The lines that are indented beyond `column`. Returns whether the last is a `return`.
  bool read_suite(int column, const std::vector<Statement>& contexts, Block& block) {
    if (++depth_ > max_depth)
      throw InputError(fmt::format("blocks nest more than {} deep", max_depth), here());
    bool has_returned = false;
    while (!has_returned && here().column > column && in_.peek().kind != Token::Kind::EndOfFile) {
      if (in_.accept("return")) {
        block.results = read_results();
        has_returned = true;
      } else if (in_.sees("with") && in_.peek(1).kind == Token::Kind::Word) {
        has_returned = read_with(contexts, block);
      } else {
        block.statements.push_back(read_statement_with_blocks());
        block.statements.back().contexts = contexts;
      }
    }
    --depth_;
    return has_returned;
  }

  bool read_with(std::vector<Statement> contexts, Block& block) {
    const int column = here().column;
    in_.expect("with");
    do {
      if (std::ssize(contexts) == max_depth)
        throw InputError(fmt::format("blocks nest more than {} deep", max_depth), here());
      read_operator_call(contexts.emplace_back());
    } while (in_.accept(","));
    in_.expect(":");
    in_.expect_end_of_line();
    if (here().column <= column) in_.fail_expecting("an indented statement");
    return read_suite(column, contexts, block);
  }

  std::vector<Argument> read_results() {
    std::vector<Argument> results;
    while (in_.peek().kind != Token::Kind::EndOfLine) {
      Argument result = in_.read_argument();
      if (const auto* list = result.get_if<Argument::List>()) {
        results.insert(results.end(), list->begin(), list->end());
      } else {
        results.push_back(std::move(result));
      }
      if (!in_.accept(",")) break;
    }
    in_.expect_end_of_line();
    return results;
  }

  Statement read_statement_with_blocks() {
    const Location start = here();
    std::map<std::string, Block> functions;
    size_t count = 0;
    for (; in_.sees("def"); ++count) functions.insert(read_definition());
    Statement statement = count == 0 || !in_.sees("return") ? read_statement() : Statement();
    for (; count > 0; --count) {
      const Name* name =
          statement.arguments.empty() ? nullptr : statement.arguments[0].get_if<Name>();
      auto function = functions.extract(name != nullptr ? name->text : "");
      if (!function) {
        throw InputError(
            "inner functions must be the first arguments of the statement that follows them",
            start);
      }
      statement.blocks.push_back(std::move(function.mapped()));
      statement.arguments.erase(statement.arguments.begin());
    }
    return statement;
  }

  void read_operator_call(Statement& statement) {
    statement.location = here();
    while (in_.accept_namespace("torch") || in_.accept_namespace("ops") ||
           in_.accept_namespace("aten")) {
    }
    for (const char* space : {"python", "math"}) {
      if (statement.space.empty() && in_.accept_namespace(space)) statement.space = space;
    }
    statement.op = in_.read_word("an operator");
    if (in_.accept(".")) statement.overload = in_.read_word("an overload's name");
    statement.keywords =
        in_.read_arguments([&] { statement.arguments.push_back(in_.read_argument()); });
  }

  /// A variable may have the name of a dtype that is not basic.
  void read_unreserved_dtypes() {
    for (Statement& statement : graph_.statements) {
      for_each_argument(statement, [&](Argument& argument) {
        const auto* name = argument.get_if<Name>();
        if (name == nullptr || variables_.contains(name->text)) return;
        if (const std::optional<DType> dtype = dtype_named(name->text)) argument.value = *dtype;
      });
    }
  }

  Statement read_statement() {
    Statement statement;
    const auto read_result = [&] { statement.results.push_back(in_.read_name()); };
    // Formatters put brackets around results that they wrap.
    if (const bool is_round = in_.accept("("); is_round || in_.accept("[")) {
      in_.read_items(is_round ? ")" : "]", read_result);
      in_.expect("=");
    } else if (in_.sees("=", 1) || in_.sees(",", 1)) {
      in_.read_items("=", read_result);
    }
    const bool is_wrapped = in_.accept("(");
    read_operator_call(statement);
    refuse_method_call(statement);
    variables_.insert(statement.results.begin(), statement.results.end());
    if (is_wrapped) in_.expect(")");
    statement.source = source_in(in_.peek().text);
    in_.expect_end_of_line();
    return statement;
  }

  TensorSpec read_tensor() {
    TensorSpec tensor;
    tensor.location = here();
    const std::optional<DType> dtype = in_.accept_dtype();
    if (!dtype)
      in_.fail_expecting(
          "a dtype: bool u8 i8 i16 i32 i64 f16 bf16 f32 f64, or one such as complex64");
    tensor.dtype = *dtype;
    std::vector<Argument> positional;
    const auto keywords = in_.read_arguments([&] { positional.push_back(in_.read_argument()); });
    if (positional.size() != 1) {
      throw InputError("a tensor takes one shape, as in f32([2, 3])", tensor.location);
    }
    tensor.shape = require_integers(positional[0]);
    for (const Keyword& keyword : keywords) apply_tensor_keyword(keyword, tensor);
    return tensor;
  }

  void read_call(Location location) {
    Call& call = graph_.calls.emplace_back(Call{{}, location});
    const auto keywords = in_.read_arguments([&] {
      if (in_.peek().kind == Token::Kind::Word &&
          (in_.sees("(", 1) || (in_.sees(".", 1) && in_.sees("(", 3)))) {
        call.arguments.emplace_back(read_tensor());
      } else {
        call.arguments.emplace_back(in_.read_argument());
      }
    });
    if (!keywords.empty()) {
      throw InputError("a call's arguments are positional", keywords[0].value.location);
    }
  }

  void read_parameter() {
    const Location location = here();
    Parameter& parameter = graph_.parameters.emplace_back(Parameter{in_.read_name()});
    variables_.insert(parameter.name);
    in_.expect("=");
    const bool is_buffer = in_.read_word("parameter or buffer") == "buffer";
    if (is_buffer) parameter.kind = Parameter::Kind::Buffer;
    int tensors = 0;
    const auto keywords = in_.read_arguments([&] {
      parameter.tensor = read_tensor();
      ++tensors;
    });
    if (tensors != 1) throw InputError("expected one tensor, as in parameter(f32([3]))", location);
    for (const Keyword& keyword : keywords) {
      if (keyword.name != "subclass" || is_buffer)
        fail_unknown(keyword, "subclass, of a parameter");
      if (require<bool>(keyword.value, "True or False")) parameter.kind = Parameter::Kind::Subclass;
    }
  }

  void read_expectation(Location location) {
    Expectation& expectation = graph_.expectations.emplace_back(Expectation{.location = location});
    const auto keywords = in_.read_arguments([&] {
      const Argument given = in_.read_argument();
      const auto* list = given.get_if<Argument::List>();
      for (const Argument& verdict : list != nullptr ? *list : Argument::List{given}) {
        expectation.verdicts.push_back(require<std::string>(verdict, "a verdict in quotes"));
      }
    });
    const std::map<std::string, std::string*> fields = {{"target", &expectation.target},
                                                        {"release", &expectation.release},
                                                        {"isa", &expectation.isa},
                                                        {"fault", &expectation.fault}};
    for (const Keyword& keyword : keywords) {
      if (!fields.contains(keyword.name)) fail_unknown(keyword, "target, release, isa, fault");
      *fields.at(keyword.name) = require<std::string>(keyword.value, "text in quotes");
    }
  }

  void read_rate(Location location) {
    std::vector<int64_t> counts;
    const auto keywords = in_.read_arguments(
        [&] { counts.push_back(require<int64_t>(in_.read_argument(), "an integer")); });
    if (!keywords.empty() || counts.size() != 2 || counts[0] < 0 || counts[0] > counts[1] ||
        counts[1] > INT32_MAX)
      throw InputError("expected so many failures in so many runs, as in reproduces(6, 30)",
                       location);
    graph_.rate = {counts[0], counts[1]};
  }

  /// `x.transpose(1, 2)` reads as the overload `transpose` of an operator `x`.
  void refuse_method_call(const Statement& given) const {
    if (given.overload.empty() || find_operator(given.op) != nullptr ||
        given.overload == "default" || find_operator(given.overload) == nullptr ||
        !variables_.contains(given.op))
      return;
    Statement statement = given;
    statement.arguments.insert(statement.arguments.begin(), variable(statement.op));
    statement.op = std::exchange(statement.overload, "");
    throw InputError("a graph calls operators, not methods; write " + print_statement(statement),
                     statement.location);
  }

  Location here() const { return in_.peek().location; }

  TokenReader in_;
  Graph graph_;
  std::set<std::string> variables_;
  int depth_ = 0;
};

}  // namespace

Graph parse_graph(std::string_view text) {
  text = without_byte_order_mark(text);
  // The version comes first: a later format's syntax errors would only mislead.
  std::vector<std::string> comments = read_header(text);
  Graph graph = Parser(text).run();
  graph.comments = std::move(comments);
  return graph;
}

}  // namespace strain
