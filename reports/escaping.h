// Text from graphs, paths and compilers, made safe for each place that it is written into.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "graph/printable.h"

namespace strain {

/// A command that a POSIX shell splits into exactly these words.
std::string shell_command(const std::vector<std::string>& words);

/// On one line, so that it may stand in a heading or a table's cell.
std::string as_markdown_text(std::string_view text);

/// A fenced block of Markdown.
std::string code_block(const std::string& text, std::string_view language = "");

/// A file's path as a URI reference.
std::string as_uri(std::string_view path);

/// Whether it is an http or https address, and nothing else.
bool is_web_link(std::string_view text);

}  // namespace strain
