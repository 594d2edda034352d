// How Strain knows a file of its own: the last line holds a digest of all before it. The proof
// travels with the file, through copies, checkouts and archives, and any edit voids it.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace strain {

/// Sixteen hexadecimal digits, the same in every release.
std::string digest_of(std::string_view bytes);

/// The line to end `content` with: a comment in the syntax that the file's extension implies, or
/// blanks where there are no comments, as in JSON.
std::string seal_for(std::string_view content, std::string_view owner,
                     const std::filesystem::path& file);

/// Whether it is just as that owner sealed it.
bool has_seal(std::string_view content, std::string_view owner);

}  // namespace strain
