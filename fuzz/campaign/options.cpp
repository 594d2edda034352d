#include "fuzz/campaign/options.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <random>

namespace strain {

std::vector<std::string> CampaignOptions::drawing_flags() const {
  std::vector<std::string> words = {
      "--operators", fmt::format("{}-{}", generator.min_operators, generator.max_operators)};
  if (!generator.only.empty())
    words.insert(words.end(), {"--only", fmt::to_string(fmt::join(generator.only, ","))});
  if (!generator.without.empty())
    words.insert(words.end(), {"--without", fmt::to_string(fmt::join(generator.without, ","))});
  if (is_guided) words.emplace_back("--guided");
  if (!is_steered) words.emplace_back("--unguided");
  return words;
}

uint64_t choose_seed(const CampaignOptions& options, std::optional<uint64_t> last) {
  return options.seed.value_or(last.value_or(std::random_device()() % 1000000));
}

}  // namespace strain
