// SIGINT and SIGTERM, turned into an orderly stop.
#pragma once

#include <exception>

namespace strain {

/// Thrown by whatever was waiting for a worker when the user asked to stop.
class Interrupted : public std::exception {
 public:
  const char* what() const noexcept override { return "interrupted"; }
};

/// A second signal ends the process at once. Also ignores SIGPIPE, which a dead worker would raise.
void handle_interrupts();

/// The signal that asked to stop, or 0.
int interrupting_signal();

}  // namespace strain
