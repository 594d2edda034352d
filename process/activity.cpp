#include "process/activity.h"

#include <mutex>
#include <thread>

namespace strain {
namespace {

std::mutex mutex;

}  // namespace

struct Activity::Entry {
  std::thread::id thread;
  std::string description;
};

std::list<Activity::Entry>& Activity::entries() {
  static std::list<Entry> all;
  return all;
}

Activity::Activity(std::string description) {
  const std::scoped_lock lock(mutex);
  entry_ = entries().insert(entries().end(), {std::this_thread::get_id(), std::move(description)});
}

Activity::~Activity() {
  const std::scoped_lock lock(mutex);
  entries().erase(entry_);
}

std::string Activity::current() {
  const std::scoped_lock lock(mutex);
  std::string text;
  for (const Entry& entry : entries()) {
    if (entry.thread == entries().front().thread)
      text += (text.empty() ? "" : ": ") + entry.description;
  }
  return text;
}

}  // namespace strain
