// A persistent child process that answers requests, seen from the supervisor.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "graph/error.h"
#include "process/message.h"

namespace strain {

using Seconds = std::chrono::duration<double>;

struct Command {
  /// The program's path, then its arguments.
  std::vector<std::string> words;
  /// Added to this process's environment.
  std::map<std::string, std::string> environment;
  /// Where it runs; empty for this process's folder.
  std::filesystem::path folder;
  /// It then keeps this process's TMPDIR and terminal, has its standard input as descriptor 3, and
  /// all that it prints is shown on standard error.
  bool is_users_program = false;
};

struct Limits {
  /// For one request.
  Seconds time{60};
  /// Of the worker, and of each of its descendants. An address-space limit would kill
  /// AddressSanitizer.
  int64_t resident_bytes = int64_t{4} << 30;
  /// Of its scratch folder, which is also its TMPDIR. It is restarted between requests at half.
  int64_t scratch_bytes = int64_t{2} << 30;
};

/// Why a request got no reply.
struct Death {
  enum class Cause : uint8_t { Ended, Timeout, Memory, BadReply };
  Cause cause = Cause::Ended;
  /// Such as "signal SIGSEGV" or "exit status 1".
  std::string summary;
  /// The end of what it printed during the request.
  std::string log;
  /// The last note that it left (see leave_note).
  std::string note;
};

using Reply = std::variant<Message, Death>;

/// Starts on the first request, and again after a death. The process, its descendants and its
/// scratch folder go when it dies or is stopped. Use it from one thread, which must outlive it:
/// they are all killed when that thread ends, so that not even SIGKILL leaves one behind.
class Worker {
 public:
  explicit Worker(Command command);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  /// Throws EnvironmentError when the program cannot be started or says that it is broken,
  /// InputError when it refuses the request, and Interrupted.
  Reply request(const Message& message, const Limits& limits);

  bool is_running() const { return process_ != nullptr; }
  void stop();
  /// For the next start.
  void set_command(Command command) { command_ = std::move(command); }

 private:
  class Process;
  Command command_;
  std::unique_ptr<Process> process_;
};

/// Runs a command to its end, and returns its exit status, or 128 plus the signal that ended it.
/// All that it prints goes to the file `log`, or else to this process's standard error. Throws
/// EnvironmentError when it cannot be started. An interrupt is passed on to it.
int run_command(const Command& command, const std::filesystem::path& log = {});

/// A program that was built beside this one.
std::filesystem::path sibling_program(const std::string& name);

/// The same for one that a checkout builds only when it is needed, with the program that
/// STRAIN_BUILDER names. Throws EnvironmentError when that fails.
std::filesystem::path on_demand_program(const std::string& name);

bool is_on_path(const std::string& program);

}  // namespace strain
