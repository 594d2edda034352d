// A C++ worker's side of the protocol.
#pragma once

#include <functional>
#include <string_view>

#include "process/message.h"

namespace strain {

/// For a worker whose own loop is in charge. It takes standard output over: whatever the process
/// prints afterwards goes to standard error. Each method is false once the other side has gone.
class WorkerChannel {
 public:
  WorkerChannel();

  bool receive(Message& request) const;
  bool send(const Message& reply) const;

 private:
  int replies_;
};

/// Answers requests from standard input until it closes, and returns the exit status. Whatever the
/// process prints goes to standard error. An InputError from `handle` becomes a `refused` reply and
/// an EnvironmentError a `broken` one.
int serve(const std::function<Message(Message& request)>& handle);

/// Leaves a note of what is about to run, which the supervisor reads if this process dies.
void leave_note(std::string_view text);

}  // namespace strain
