#pragma once

#include <thread>

namespace strain::cli {

/// While it lives, says every few seconds on standard error what the command is busy with.
class Ticker {
 public:
  Ticker();

 private:
  std::jthread thread_;
};

}  // namespace strain::cli
