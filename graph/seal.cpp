#include "graph/seal.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/hash2/xxhash.hpp>

namespace strain {
namespace {

struct CommentSyntax {
  std::string_view extensions;
  std::string_view open;
  std::string_view close;
};

constexpr std::array<CommentSyntax, 4> comment_syntaxes = {{
    {".graph .py .sh ", "# ", ""},
    {".html .md .xml ", "<!-- ", " -->"},
    {".cpp .cu .h .js .mlir ", "// ", ""},
    {".css ", "/* ", " */"},
}};

uint64_t hash_of(std::string_view first, std::string_view second = {}) {
  boost::hash2::xxhash_64 hash;
  hash.update(first.data(), first.size());
  hash.update(second.data(), second.size());
  return hash.result();
}

std::string as_comment(uint64_t hash, const CommentSyntax& syntax) {
  return fmt::format("{}strain seal {:016x}{}\n", syntax.open, hash, syntax.close);
}

std::string as_blanks(uint64_t hash) {
  std::string line = fmt::format("{:064b}\n", hash);
  std::ranges::replace(line, '0', ' ');
  std::ranges::replace(line, '1', '\t');
  return line;
}

}  // namespace

std::string digest_of(std::string_view bytes) { return fmt::format("{:016x}", hash_of(bytes)); }

std::string seal_for(std::string_view content, std::string_view owner,
                     const std::filesystem::path& file) {
  const bool ends_its_line = content.ends_with('\n');
  if (ends_its_line) content.remove_suffix(1);
  const uint64_t hash = hash_of(owner, content);
  const auto syntax = std::ranges::find_if(comment_syntaxes, [&](const CommentSyntax& one) {
    return file.has_extension() &&
           one.extensions.find(file.extension().string() + ' ') != std::string_view::npos;
  });
  return (ends_its_line ? "" : "\n") +
         (syntax == comment_syntaxes.end() ? as_blanks(hash) : as_comment(hash, *syntax));
}

bool has_seal(std::string_view content, std::string_view owner) {
  const size_t end = content.size() < 2 ? content.npos : content.rfind('\n', content.size() - 2);
  if (end == content.npos) return false;
  const uint64_t hash = hash_of(owner, content.substr(0, end));
  const std::string_view line = content.substr(end + 1);
  return line == as_blanks(hash) ||
         std::ranges::any_of(comment_syntaxes, [&](const CommentSyntax& syntax) {
           return line == as_comment(hash, syntax);
         });
}

}  // namespace strain
