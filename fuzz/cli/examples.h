#pragma once

#include <string>
#include <string_view>

namespace strain::cli {

/// What ends a subcommand's --help, or for the empty name the program's.
std::string examples_of(std::string_view command);

}  // namespace strain::cli
