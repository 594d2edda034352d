#include "reports/escaping.h"

#include <fmt/format.h>

#include <algorithm>

namespace strain {
namespace {

bool is_one_of(char c, std::string_view characters) {
  return characters.find(c) != std::string_view::npos;
}

bool is_letter_or_digit(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

}  // namespace

std::string shell_command(const std::vector<std::string>& words) {
  const auto is_safe = [](char c) { return is_letter_or_digit(c) || is_one_of(c, "_-./,:+@"); };
  std::string command;
  for (const std::string& word : words) {
    if (!command.empty()) command += ' ';
    if (!word.empty() && std::ranges::all_of(word, is_safe)) {
      command += word;
      continue;
    }
    command += '\'';
    for (char c : word) command += c == '\'' ? std::string("'\\''") : std::string(1, c);
    command += '\'';
  }
  return command;
}

std::string as_markdown_text(std::string_view text) {
  std::string escaped;
  const std::string visible = printable(text);
  for (size_t i = 0; i < visible.size(); ++i) {
    const char c = visible[i];
    // GitHub makes links of bare addresses, and mathematics of what stands between dollar signs.
    const bool makes_link = visible.compare(i, 3, "://") == 0 ||
                            (c == '.' && std::string_view(visible).substr(0, i).ends_with("www"));
    if (makes_link || is_one_of(c, "\\`*_[]<>&#|!~$@")) escaped += '\\';
    escaped += c == '\n' ? ' ' : c;
  }
  return escaped;
}

std::string code_block(const std::string& text, std::string_view language) {
  // Longer than any run of backticks inside, so the text cannot break out of it.
  std::string fence = "```";
  while (text.find(fence) != std::string::npos) fence += '`';
  return fmt::format("{0}{1}\n{2}{3}{0}\n", fence, language, printable(text),
                     text.ends_with('\n') ? "" : "\n");
}

std::string as_uri(std::string_view path) {
  std::string uri = path.starts_with('/') ? "file://" : "";
  for (const char c : path) {
    uri += is_letter_or_digit(c) || is_one_of(c, "-._~/")
               ? std::string(1, c)
               : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return uri;
}

bool is_web_link(std::string_view text) {
  const auto is_allowed = [](char c) {
    return is_letter_or_digit(c) || is_one_of(c, "-._~:/?#[]@!$&'()*+,;=%");
  };
  return (text.starts_with("https://") || text.starts_with("http://")) && !text.ends_with("://") &&
         std::ranges::all_of(text, is_allowed);
}

}  // namespace strain
