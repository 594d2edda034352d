#include "process/interrupt.h"

#include <atomic>
#include <csignal>

namespace strain {
namespace {

std::atomic<int> received = 0;

}  // namespace

void handle_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int signal) { received = signal; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
}

int interrupting_signal() { return received; }

}  // namespace strain
