#include "fuzz/cli/ticker.h"

#include <fmt/format.h>

#include <condition_variable>

#include "fuzz/cli/io.h"
#include "fuzz/minimize.h"
#include "process/activity.h"

namespace strain::cli {
namespace {

constexpr Seconds interval{5};
/// An unchanged line is repeated only every so many intervals.
constexpr int quiet_intervals = 3;

void tick(const std::stop_token& stop) {
  const Clock::time_point start = Clock::now();
  std::mutex mutex;
  std::condition_variable_any never;
  std::unique_lock lock(mutex);
  std::string last;
  for (int quiet = 0;
       !never.wait_for(lock, stop, interval, [&] { return stop.stop_requested(); });) {
    const std::string activity = Activity::current();
    if (activity.empty() || (activity == last && ++quiet < quiet_intervals)) continue;
    say(fmt::format("{:.0f}s  {}", Seconds(Clock::now() - start).count(), last = activity));
    quiet = 0;
  }
}

}  // namespace

Ticker::Ticker() : thread_(tick) {}

}  // namespace strain::cli
