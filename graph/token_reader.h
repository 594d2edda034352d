// The parser's cursor over tokens, and the grammar of arguments that all kinds of line share.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"
#include "graph/lexer.h"

namespace strain {

/// Every method throws InputError where the text is not what it reads.
class TokenReader {
 public:
  explicit TokenReader(std::vector<Token> tokens) : tokens_(std::move(tokens)) {}

  const Token& peek(size_t ahead = 0) const;
  /// Whether that token is the word or symbol `text`.
  bool sees(std::string_view text, size_t ahead = 0) const;
  bool accept(std::string_view text);
  void expect(std::string_view text);
  void expect_end_of_line();
  [[noreturn]] void fail_expecting(std::string_view what) const;

  std::string read_word(std::string_view what);
  /// A word that may be a variable's name.
  std::string read_name();
  Argument read_argument();
  /// `f32` or `torch.float32`. Reads nothing if it sees neither.
  std::optional<DType> accept_dtype();
  /// Reads `name.` if it sees that, and a word after it.
  bool accept_namespace(std::string_view name);

  /// Reads items between commas up to and including `close`, allowing a trailing comma.
  void read_items(std::string_view close, const std::function<void()>& read_item);

  /// Reads "(a, b, name=c)". `read_positional` is called at each positional argument.
  std::vector<Keyword> read_arguments(const std::function<void()>& read_positional);

 private:
  Argument read_number(bool negative);
  Argument read_word_argument();

  std::vector<Token> tokens_;
  size_t at_ = 0;
};

}  // namespace strain
