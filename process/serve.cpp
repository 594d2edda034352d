#include "process/serve.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

#include "graph/error.h"

namespace strain {
namespace {

template <typename Byte, typename Transfer>
bool transfer_all(Transfer transfer, int descriptor, Byte* data, size_t size) {
  while (size > 0) {
    const ssize_t done = transfer(descriptor, data, size);
    if (done < 0 && errno == EINTR) continue;
    if (done <= 0) return false;
    data += done;
    size -= done;
  }
  return true;
}

Message answer(const std::function<Message(Message&)>& handle, Message& request) {
  try {
    return handle(request);
  } catch (const InputError& error) {
    const Location at = error.location();
    return {{{"refused", error.what()}, {"line", at.line}, {"column", at.column}}, {}};
  } catch (const EnvironmentError& error) {
    return {{{"broken", error.what()}}, {}};
  }
}

}  // namespace

WorkerChannel::WorkerChannel() : replies_(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3)) {
  dup2(STDERR_FILENO, STDOUT_FILENO);
}

bool WorkerChannel::receive(Message& request) const {
  const auto read_exactly = [](std::byte* buffer, size_t size) {
    return transfer_all(read, STDIN_FILENO, buffer, size);
  };
  return decode_message(read_exactly, request);
}

bool WorkerChannel::send(const Message& reply) const {
  return send_message(reply, [&](const Bytes& part) {
    return transfer_all(write, replies_, part.data(), part.size());
  });
}

int serve(const std::function<Message(Message& request)>& handle) {
  const WorkerChannel channel;
  for (Message request; channel.receive(request);) {
    if (!channel.send(answer(handle, request))) return EXIT_FAILURE;
  }
  return EXIT_SUCCESS;
}

void leave_note(std::string_view text) {
  static const int note = [] {
    const char* scratch = std::getenv("STRAIN_SCRATCH");
    if (scratch == nullptr) return -1;
    return open((std::string(scratch) + "/note").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  }();
  // The terminator hides the tail of a longer, earlier note. A lost note costs only a clue.
  const std::string terminated(text);
  if (note >= 0) std::ignore = pwrite(note, terminated.c_str(), terminated.size() + 1, 0);
}

}  // namespace strain
