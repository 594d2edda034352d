#include "graph/token_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <limits>

#include "graph/spelling.h"

namespace strain {
namespace {

/// A graph has these as strings.
constexpr std::array<std::string_view, 5> torch_constants = {
    "contiguous_format", "preserve_format", "channels_last", "channels_last_3d", "strided"};

bool is_reserved(std::string_view word) {
  constexpr std::array<std::string_view, 7> words = {"True", "False", "None",  "inf",
                                                     "nan",  "def",   "return"};
  const std::optional<DType> dtype = dtype_named(word);
  return (dtype && is_basic(*dtype)) || std::ranges::find(words, word) != words.end();
}

template <typename T>
Argument convert(const std::string& text, Location location) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc::result_out_of_range) {
    throw InputError(fmt::format("{} does not fit in 64 bits", text), location);
  }
  if (error != std::errc() || end != text.data() + text.size()) {
    throw InputError(fmt::format("'{}' is not a number", text), location);
  }
  return {value};
}

}  // namespace

const Token& TokenReader::peek(size_t ahead) const {
  return tokens_[std::min(at_ + ahead, tokens_.size() - 1)];
}

bool TokenReader::sees(std::string_view text, size_t ahead) const {
  return peek(ahead).kind != Token::Kind::String && peek(ahead).text == text;
}

bool TokenReader::accept(std::string_view text) {
  if (!sees(text)) return false;
  ++at_;
  return true;
}

void TokenReader::expect(std::string_view text) {
  if (!accept(text)) fail_expecting(fmt::format("'{}'", text));
}

void TokenReader::expect_end_of_line() {
  if (peek().kind != Token::Kind::EndOfLine) fail_expecting("the end of the line");
  ++at_;
}

void TokenReader::fail_expecting(std::string_view what) const {
  std::string found = fmt::format("'{}'", peek().text);
  if (peek().kind == Token::Kind::String) found = "a string";
  if (peek().kind == Token::Kind::EndOfLine) found = "the end of the line";
  if (peek().kind == Token::Kind::EndOfFile) found = "the end of the file";
  throw InputError(fmt::format("expected {}, found {}", what, found), peek().location);
}

std::string TokenReader::read_word(std::string_view what) {
  if (peek().kind != Token::Kind::Word) fail_expecting(what);
  return tokens_[at_++].text;
}

std::string TokenReader::read_name() {
  if (peek().kind == Token::Kind::Word && is_reserved(peek().text)) {
    throw InputError(fmt::format("'{}' is reserved and cannot name a variable", peek().text),
                     peek().location);
  }
  return read_word("a name");
}

Argument TokenReader::read_number(bool negative) {
  if (accept("inf")) return {(negative ? -1 : 1) * std::numeric_limits<double>::infinity()};
  if (accept("nan")) return {std::numeric_limits<double>::quiet_NaN()};
  if (peek().kind != Token::Kind::Number) fail_expecting("a number");
  const Token& token = tokens_[at_++];
  std::string text = (negative ? "-" : "") + token.text;
  std::erase(text, '_');
  if (text.find_first_of(".eE") == std::string::npos) return convert<int64_t>(text, token.location);
  return convert<double>(text, token.location);
}

Argument TokenReader::read_word_argument() {
  if (sees("(", 1)) {
    throw InputError("calls do not nest; give this one a statement of its own", peek().location);
  }
  if (accept("True")) return {true};
  if (accept("False")) return {false};
  if (accept("None")) return {None{}};
  // The parser decides about the other dtypes' names, once it knows all variables.
  if (is_reserved(peek().text) || sees("torch")) {
    if (const std::optional<DType> dtype = accept_dtype()) return {*dtype};
  }
  if (!accept_namespace("torch")) return variable(read_name());
  if (sees("inf") || sees("nan")) return read_number(false);
  if (std::ranges::count(torch_constants, peek().text) != 0) return {read_word("")};
  throw InputError(
      fmt::format("torch.{} is not a dtype, memory format or layout that a graph can have",
                  peek().text),
      peek().location);
}

std::optional<DType> TokenReader::accept_dtype() {
  const size_t last = sees("torch") && sees(".", 1) ? 2 : 0;
  if (peek(last).kind != Token::Kind::Word) return std::nullopt;
  const std::optional<DType> dtype = (last == 0 ? dtype_named : torch_dtype_named)(peek(last).text);
  if (dtype) at_ += last + 1;
  return dtype;
}

bool TokenReader::accept_namespace(std::string_view name) {
  if (!sees(name) || !sees(".", 1) || peek(2).kind != Token::Kind::Word) return false;
  at_ += 2;
  return true;
}

Argument TokenReader::read_argument() {
  const Token& first = peek();
  Argument argument;
  if (accept("[") || accept("(")) {
    Argument::List list;
    read_items(first.text == "[" ? "]" : ")", [&] { list.push_back(read_argument()); });
    argument.value = std::move(list);
  } else if (accept("-") || accept("+") || first.kind == Token::Kind::Number || sees("inf") ||
             sees("nan")) {
    argument = read_number(first.text == "-");
  } else if (first.kind == Token::Kind::String) {
    argument.value = tokens_[at_++].text;
  } else if (first.kind == Token::Kind::Word) {
    argument = read_word_argument();
  } else {
    fail_expecting("a name, a number, a string, a dtype or a list");
  }
  argument.location = first.location;
  return argument;
}

void TokenReader::read_items(std::string_view close, const std::function<void()>& read_item) {
  while (!accept(close)) {
    read_item();
    if (!accept(",") && !sees(close)) fail_expecting(fmt::format("',' or '{}'", close));
  }
}

std::vector<Keyword> TokenReader::read_arguments(const std::function<void()>& read_positional) {
  std::vector<Keyword> keywords;
  expect("(");
  read_items(")", [&] {
    const Location location = peek().location;
    if (peek().kind != Token::Kind::Word || !sees("=", 1)) {
      if (!keywords.empty()) throw InputError("a positional argument follows a keyword", location);
      read_positional();
      return;
    }
    std::string name = read_word("a keyword");
    if (find_keyword(keywords, name) != nullptr) {
      throw InputError(fmt::format("'{}' is given twice", name), location);
    }
    expect("=");
    keywords.push_back({std::move(name), read_argument()});
  });
  return keywords;
}

}  // namespace strain
