#include "fuzz/steered/yield.h"

#include <algorithm>

namespace strain {
namespace {

/// A graph counts half after about 700 more.
constexpr double growth = 1.001;
constexpr double largest_weight = 1e6;
/// Each tag starts as if it had had this many graphs, at this many times the usual yield.
constexpr double presumed_graphs = 4;
constexpr double optimism = 2;
constexpr double largest_factor = 4;

}  // namespace

void Yield::note_graph(const Tags& tags, double gain, double seconds) {
  weight_ *= growth;
  graphs_ += weight_;
  all_.seconds += weight_ * seconds;
  for (const std::string& tag : tags) accounts_[tag].seconds += weight_ * seconds;
  credit(tags, gain);
  if (weight_ < largest_weight) return;
  const auto rescale = [this](Account& account) {
    account = {account.gain / weight_, account.seconds / weight_};
  };
  for (auto& [tag, account] : accounts_) rescale(account);
  rescale(all_);
  graphs_ /= weight_;
  weight_ = 1;
}

void Yield::credit(const Tags& tags, double gain) {
  all_.gain += weight_ * gain;
  for (const std::string& tag : tags) accounts_[tag].gain += weight_ * gain;
}

double Yield::factor(const std::string& tag) const {
  const auto found = accounts_.find(tag);
  if (found == accounts_.end() || all_.seconds <= 0) return optimism;
  const auto [gain, seconds] = found->second;
  const double presumed = presumed_graphs * weight_ * all_.seconds / graphs_;
  // The time that its gain would have taken at the usual yield.
  const double earned = all_.gain > 0 ? gain / all_.gain * all_.seconds : seconds;
  return std::clamp((earned + optimism * presumed) / (seconds + presumed), 1 / largest_factor,
                    largest_factor);
}

}  // namespace strain
