#include "graph/lexer.h"

#include <fmt/format.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include <cctype>

namespace strain {
namespace {

constexpr size_t max_nesting = 32;
constexpr int max_statements = 50'000;
constexpr size_t max_tokens = 8'000'000;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_word(char c) { return c == '_' || std::isalnum(static_cast<unsigned char>(c)) != 0; }

class Lexer {
 public:
  explicit Lexer(std::string_view text) : text_(text) {}

  std::vector<Token> run() && {
    while (at_ < text_.size()) {
      step();
      if (tokens_.size() > max_tokens)
        throw InputError(
            "it has more than 8 million words and signs; keep large tensors in recordings(...)",
            here());
    }
    if (!open_.empty()) throw InputError("this bracket is never closed", open_.back());
    end_line();
    tokens_.push_back({Token::Kind::EndOfFile, "", here()});
    return std::move(tokens_);
  }

 private:
  char peek(size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\n';
  }
  bool at_line_end(size_t ahead = 0) const { return peek(ahead) == '\n' || peek(ahead) == '\r'; }
  Location here() const { return {line_, static_cast<int>(at_ - line_start_) + 1}; }

  void step() {
    const char c = peek();
    if (at_line_end()) {
      if (open_.empty()) end_line();
      next_line();
    } else if (c == '\\' && at_line_end(1)) {
      ++at_;
      next_line();
    } else if (c == ' ' || c == '\t' || c == '\f') {
      ++at_;
    } else if (c == '#') {
      const size_t start = at_;
      while (!at_line_end()) ++at_;
      comment_ = text_.substr(start, at_ - start);
    } else if (is_digit(c) || (c == '.' && is_digit(peek(1)))) {
      read_number();
    } else if (is_word(c)) {
      read_word();
    } else if (c == '"' || c == '\'') {
      read_string();
    } else if (static_cast<unsigned char>(c) >= 0x80) {
      skip_unicode_blank();
    } else {
      read_symbol();
    }
  }

  /// Text from a web page or a chat has no-break and zero-width spaces.
  void skip_unicode_blank() {
    const Location location = here();
    const size_t start = at_;
    UChar32 code = 0;
    U8_NEXT_OR_FFFD(reinterpret_cast<const uint8_t*>(text_.data()), at_, text_.size(), code);
    if (u_isUWhiteSpace(code) == 0 &&
        u_hasBinaryProperty(code, UCHAR_DEFAULT_IGNORABLE_CODE_POINT) == 0) {
      throw InputError(fmt::format("unexpected character '{}' (U+{:04X}); outside comments and "
                                   "strings, a graph is ASCII",
                                   text_.substr(start, at_ - start), code),
                       location);
    }
    // Columns decide what is indented, so it counts as wide as it looks.
    line_start_ += at_ - start - (u_isUWhiteSpace(code) != 0 ? 1 : 0);
  }

  void next_line() {
    at_ += peek() == '\r' && peek(1) == '\n' ? 2 : 1;
    at_ = std::min(at_, text_.size());
    line_start_ = at_;
    comment_ = {};
    ++line_;
  }

  void end_line() {
    if (!tokens_.empty() && tokens_.back().kind != Token::Kind::EndOfLine) {
      if (++statements_ > max_statements)
        throw InputError(
            fmt::format("it has more than {} operators and other statements", max_statements),
            here());
      tokens_.push_back({Token::Kind::EndOfLine, std::string(comment_), here()});
    }
  }

  void read_word() {
    Token token{Token::Kind::Word, "", here()};
    while (is_word(peek())) token.text += text_[at_++];
    tokens_.push_back(std::move(token));
  }

  void read_number() {
    Token token{Token::Kind::Number, "", here()};
    const auto in_exponent = [&] {
      return (peek() == '+' || peek() == '-') && std::tolower(token.text.back()) == 'e';
    };
    while (is_word(peek()) || peek() == '.' || in_exponent()) token.text += text_[at_++];
    tokens_.push_back(std::move(token));
  }

  void read_string() {
    Token token{Token::Kind::String, "", here()};
    const char quote = text_[at_++];
    for (; peek() != quote; ++at_) {
      if (at_line_end()) throw InputError("this string is never closed", token.location);
      token.text += peek() == '\\' ? read_escape() : peek();
    }
    ++at_;
    tokens_.push_back(std::move(token));
  }

  char read_escape() {
    constexpr std::string_view written = "\\'\"ntr";
    constexpr std::string_view meant = "\\'\"\n\t\r";
    const size_t which = written.find(peek(1));
    if (which == std::string_view::npos) throw InputError("unknown escape in a string", here());
    ++at_;
    return meant[which];
  }

  void read_symbol() {
    const char c = peek();
    if (std::string_view("()[],=:.-+").find(c) == std::string_view::npos) {
      const auto byte = static_cast<unsigned char>(c);
      throw InputError(std::isprint(byte) != 0
                           ? fmt::format("unexpected character '{}'", c)
                           : fmt::format("unexpected byte 0x{:02x}; a graph is text, in UTF-8 or "
                                         "with a byte-order mark",
                                         byte),
                       here());
    }
    if (c == '(' || c == '[') open_.push_back(here());
    if ((c == ')' || c == ']') && !open_.empty()) open_.pop_back();
    if (open_.size() > max_nesting) {
      throw InputError(fmt::format("brackets nest more than {} deep", max_nesting), here());
    }
    tokens_.push_back({Token::Kind::Symbol, std::string(1, c), here()});
    ++at_;
  }

  std::string_view text_;
  /// Of the present line.
  std::string_view comment_;
  size_t at_ = 0;
  size_t line_start_ = 0;
  int line_ = 1;
  int statements_ = 0;
  std::vector<Location> open_;
  std::vector<Token> tokens_;
};

}  // namespace

std::vector<Token> tokenize(std::string_view text) { return Lexer(text).run(); }

std::string_view without_byte_order_mark(std::string_view text) {
  return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text;
}

}  // namespace strain
