#pragma once

#include <string>
#include <string_view>

namespace strain {

/// `text` with its control characters, other than newline and tab, and the bytes that are not
/// UTF-8 made visible, so that a compiler's message cannot drive the terminal or break a parser.
std::string printable(std::string_view text);

}  // namespace strain
