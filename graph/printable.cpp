#include "graph/printable.h"

#include <fmt/format.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

namespace strain {
namespace {

/// `code` is negative for bytes that are not UTF-8. XML refuses the non-characters.
bool is_safe(UChar32 code) {
  if (code < 0x7f) return code >= ' ' || code == '\n' || code == '\t';
  return u_charType(code) != U_CONTROL_CHAR && !U_IS_UNICODE_NONCHAR(code) &&
         u_hasBinaryProperty(code, UCHAR_BIDI_CONTROL) == 0;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  for (size_t end = 0; end < text.size();) {
    const size_t start = end;
    UChar32 code = 0;
    U8_NEXT(reinterpret_cast<const uint8_t*>(text.data()), end, text.size(), code);
    const std::string_view character = text.substr(start, end - start);
    if (is_safe(code)) {
      result += character;
      continue;
    }
    for (const unsigned char byte : character) result += fmt::format("\\x{:02x}", byte);
  }
  return result;
}

}  // namespace strain
