#include "fuzz/cli/flag_values.h"

#include <charconv>
#include <map>
#include <optional>

#include "graph/error.h"

namespace strain::cli {
namespace {

/// Far beyond any campaign, and well within what the clock can hold.
constexpr double longest_seconds = 1e9;

std::optional<int> positive_integer(std::string_view text) {
  int value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return error == std::errc() && end == text.end() && value > 0 ? std::optional(value)
                                                                : std::nullopt;
}

/// Two positive integers in order, or one that stands for both.
std::optional<std::pair<int, int>> ordered_pair(std::string_view text, char separator) {
  const size_t split = text.find(separator);
  const std::optional<int> first = positive_integer(text.substr(0, split));
  const std::optional<int> second =
      split == text.npos ? first : positive_integer(text.substr(split + 1));
  if (!first || !second || *first > *second) return std::nullopt;
  return std::pair(*first, *second);
}

}  // namespace

Seconds parse_duration(const std::string& text) {
  const std::map<std::string, double> units = {
      {"", 1}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}};
  double count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  const auto unit = units.find(end);
  if (error != std::errc() || unit == units.end() ||
      !(count >= 0 && count * unit->second < longest_seconds)) {
    throw InputError("'" + text + "' is not a length of time, such as 90s, 10m or 2h");
  }
  return Seconds(count * unit->second);
}

std::pair<int, int> parse_range(const std::string& text) {
  if (const auto range = ordered_pair(text, '-')) return *range;
  throw InputError("'" + text + "' is not a number of operators, such as 10 or 2-10");
}

std::pair<int, int> parse_shard(const std::string& text) {
  const auto shard = ordered_pair(text, '/');
  if (shard && text.find('/') != std::string::npos) return *shard;
  throw InputError("'" + text + "' is not a shard: write I/N, with I from 1 to N");
}

}  // namespace strain::cli
