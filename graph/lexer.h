// Graph text to tokens. As in Python, a line continues inside brackets and after a backslash.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "graph/error.h"

namespace strain {

struct Token {
  enum class Kind : uint8_t { Word, Number, String, Symbol, EndOfLine, EndOfFile };
  Kind kind = Kind::EndOfFile;
  /// A string's text has its quotes and escapes removed. An EndOfLine has the comment before it.
  std::string text;
  Location location;
};

/// Blank lines and comments give no tokens. The last line ends with EndOfLine, then EndOfFile.
/// Throws InputError.
std::vector<Token> tokenize(std::string_view text);

/// `text` without the UTF-8 byte-order mark that some editors put first.
std::string_view without_byte_order_mark(std::string_view text);

}  // namespace strain
