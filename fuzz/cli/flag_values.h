// The small grammars of flag values. Each throws InputError, saying what it expected.
#pragma once

#include <string>
#include <utility>

#include "process/worker.h"

namespace strain::cli {

/// "90", "90s", "1.5m" or "2h".
Seconds parse_duration(const std::string& text);

/// "10" or "2-10".
std::pair<int, int> parse_range(const std::string& text);

/// "2/4".
std::pair<int, int> parse_shard(const std::string& text);

}  // namespace strain::cli
