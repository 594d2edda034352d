#include "process/worker.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <boost/asio/io_context.hpp>
#include <boost/process/v2/environment.hpp>
#include <boost/process/v2/posix/bind_fd.hpp>
#include <boost/process/v2/process.hpp>
#include <boost/process/v2/start_dir.hpp>
#include <boost/process/v2/stdio.hpp>
#include <cstring>
#include <fstream>
#include <mutex>
#include <set>
#include <thread>

#include "graph/descriptor.h"
#include "graph/error.h"
#include "process/interrupt.h"
#include "process/process_tree.h"
#include "process/scratch.h"

namespace strain {
namespace {

namespace bp = boost::process::v2;
using Clock = std::chrono::steady_clock;

constexpr auto check_interval = std::chrono::milliseconds(50);
constexpr auto scratch_check_interval = std::chrono::seconds(2);
constexpr int users_input = 3;
constexpr std::streamoff max_log_bytes = 64 << 10;

/// A Boost.Process initializer that runs in the child.
struct Isolate {
  bool own_group;

  template <typename Launcher, typename Path>
  boost::system::error_code on_exec_setup(Launcher&, const Path&, const char* const*&) const {
    if (own_group) setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, kill_signal);
    const rlimit no_core_dumps{0, 0};
    setrlimit(RLIMIT_CORE, &no_core_dumps);
    return {};
  }
};

/// Returns the command's keeper, which ends as the command does.
template <typename... More>
bp::process launch(boost::asio::io_context& context, const Command& command,
                   bp::process_stdio stdio, Isolate isolate, More... more) {
  const std::string& name = command.words.front();
  const std::string program =
      name.find('/') == std::string::npos ? bp::environment::find_executable(name).string() : name;
  if (program.empty()) throw EnvironmentError(fmt::format("there is no {} on PATH", name));
  if (access((command.folder / program).c_str(), X_OK) != 0)
    throw EnvironmentError(fmt::format("cannot start {}: {}", name, std::strerror(errno)));
  std::vector<std::string> arguments;
  arguments.reserve(command.environment.size());
  for (const auto& [variable, value] : command.environment)
    arguments.push_back(variable + "=" + value);
  arguments.insert(arguments.end(), {"--", program});
  arguments.insert(arguments.end(), command.words.begin() + 1, command.words.end());
  try {
    return bp::process(
        context, sibling_program("strain-keeper").string(), arguments, std::move(stdio),
        bp::process_start_dir(command.folder.empty() ? "." : command.folder.string()), isolate,
        std::move(more)...);
  } catch (const boost::system::system_error& error) {
    throw EnvironmentError(fmt::format("cannot start {}: {}", name, error.code().message()));
  }
}

std::pair<Descriptor, Descriptor> connected_sockets() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw EnvironmentError(fmt::format("cannot create a socket: {}", std::strerror(errno)));
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::string tail_of(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  if (!file) return "";
  file.seekg(std::max<std::streamoff>(0, std::streamoff{file.tellg()} - max_log_bytes));
  return {std::istreambuf_iterator<char>(file), {}};
}

void throw_if_failed(const Json& reply) {
  if (reply.contains("broken")) throw EnvironmentError(reply.value("broken", ""));
  if (reply.contains("refused")) {
    throw InputError(reply.value("refused", ""),
                     {reply.value("line", 0), reply.value("column", 0)});
  }
}

}  // namespace

class Worker::Process {
 public:
  explicit Process(Command command)
      : log_(open(log_path().c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600)) {
    auto [ours, theirs] = connected_sockets();
    channel_ = std::move(ours);
    command.environment["STRAIN_SCRATCH"] = scratch_.path().string();
    const auto stdio = [&] { return bp::process_stdio{theirs.get(), theirs.get(), log_.get()}; };
    if (command.is_users_program) {
      const Descriptor input(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, users_input + 1));
      shown_log_.emplace(log_path(), std::ios::binary);
      child_.emplace(launch(context_, command, stdio(), {false},
                            bp::posix::bind_fd(users_input, input.get())));
    } else {
      command.environment["TMPDIR"] = scratch_.path().string();
      child_.emplace(launch(context_, command, stdio(), {true}));
    }
  }

  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() { kill_and_wait(); }

  Reply exchange(const Message& request, const Limits& limits) {
    limits_ = limits;
    deadline_ = Clock::now() + std::chrono::duration_cast<Clock::duration>(limits.time);
    Message reply;
    try {
      const auto read = [&](std::byte* data, size_t size) { return transfer(POLLIN, data, size); };
      const auto write = [&](const Bytes& part) {
        return transfer(POLLOUT, const_cast<std::byte*>(part.data()), part.size());
      };
      if (send_message(request, write) && decode_message(read, reply)) {
        show_log();
        if (!shown_log_) std::ignore = ftruncate(log_.get(), 0);
        return reply;
      }
    } catch (const ProtocolError& error) {
      death_ = {Death::Cause::BadReply, error.what()};
    }
    return explain_death();
  }

  /// So that a request is never blamed for what earlier ones left.
  bool is_due_for_a_restart() const { return scratch_bytes_ > limits_.scratch_bytes / 2; }

 private:
  std::filesystem::path log_path() const { return scratch_.path() / "log"; }

  void show_log() {
    if (!shown_log_) return;
    shown_log_->clear();
    const std::string text(std::istreambuf_iterator<char>(*shown_log_), {});
    std::ignore = std::fwrite(text.data(), 1, text.size(), stderr);
  }

  bool transfer(short direction, std::byte* data, size_t size) {
    while (size > 0) {
      if (!within_limits()) return false;
      const ssize_t done = direction == POLLIN
                               ? recv(channel_.get(), data, size, MSG_DONTWAIT)
                               : send(channel_.get(), data, size, MSG_DONTWAIT | MSG_NOSIGNAL);
      if (done > 0) {
        data += done;
        size -= done;
        continue;
      }
      if (done == 0 || (errno != EAGAIN && errno != EINTR)) return false;
      pollfd waiting{channel_.get(), direction, 0};
      if (poll(&waiting, 1, check_interval.count()) == 0 && has_ended()) return false;
    }
    return true;
  }

  bool within_limits() {
    if (interrupting_signal() != 0) throw Interrupted();
    const Clock::time_point now = Clock::now();
    if (now < next_check_) return true;
    next_check_ = now + check_interval;
    show_log();
    if (now >= next_scratch_check_) {
      next_scratch_check_ = now + scratch_check_interval;
      scratch_bytes_ = scratch_.bytes();
    }
    if (now > deadline_) {
      death_ = {Death::Cause::Timeout, fmt::format("no answer in {:g} s", limits_.time.count())};
    } else if (limits_.resident_bytes < INT64_MAX &&
               resident_bytes(child_->id()) > limits_.resident_bytes) {
      death_ = {Death::Cause::Memory,
                fmt::format("more than {} MiB resident", limits_.resident_bytes >> 20)};
    } else if (scratch_bytes_ > limits_.scratch_bytes) {
      death_ = {Death::Cause::Memory,
                fmt::format("more than {} MiB of temporary files", limits_.scratch_bytes >> 20)};
    }
    return death_.summary.empty();
  }

  /// Leaves the child unreaped, so that its number stays ours.
  bool has_ended() const {
    siginfo_t info{};
    return waitid(P_PID, child_->id(), &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
  }

  Death explain_death() {
    // A dying process closes its socket a moment before it has an exit status.
    while (death_.summary.empty() && !has_ended() && within_limits()) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    const int status = kill_and_wait();
    if (death_.summary.empty()) {
      const char* signal = WIFSIGNALED(status) ? sigabbrev_np(WTERMSIG(status)) : nullptr;
      death_.summary = signal != nullptr ? fmt::format("signal SIG{}", signal)
                                         : fmt::format("exit status {}", WEXITSTATUS(status));
    }
    show_log();
    death_.log = tail_of(log_path());
    const std::string note = tail_of(scratch_.path() / "note");
    death_.note = note.substr(0, note.find('\0'));
    return death_;
  }

  int kill_and_wait() {
    if (!child_) return 0;
    kill(child_->id(), kill_signal);
    boost::system::error_code ignored;
    child_->wait(ignored);
    const int status = child_->native_exit_code();
    child_.reset();
    return status;
  }

  ScratchFolder scratch_;
  Descriptor log_;
  std::optional<std::ifstream> shown_log_;
  Descriptor channel_;
  boost::asio::io_context context_;
  std::optional<bp::process> child_;
  Limits limits_;
  int64_t scratch_bytes_ = 0;
  Clock::time_point next_scratch_check_;
  Clock::time_point deadline_;
  Clock::time_point next_check_;
  Death death_;
};

Worker::Worker(Command command) : command_(std::move(command)) {}

Worker::~Worker() = default;

Reply Worker::request(const Message& message, const Limits& limits) {
  // Held here meanwhile, so that a death or an exception leaves no half-read stream behind.
  std::unique_ptr<Process> process =
      process_ ? std::move(process_) : std::make_unique<Process>(command_);
  Reply reply = process->exchange(message, limits);
  if (const auto* answer = std::get_if<Message>(&reply)) {
    if (!process->is_due_for_a_restart()) process_ = std::move(process);
    throw_if_failed(answer->header);
  }
  return reply;
}

void Worker::stop() { process_.reset(); }

std::filesystem::path sibling_program(const std::string& name) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path() / name;
}

std::filesystem::path on_demand_program(const std::string& name) {
  static std::mutex mutex;
  static std::set<std::string> built;
  const std::scoped_lock lock(mutex);
  const char* builder = std::getenv("STRAIN_BUILDER");
  if (builder != nullptr && !built.contains(name) && run_command({{builder, name}}) != 0) {
    if (interrupting_signal() != 0) throw Interrupted();
    throw EnvironmentError(name + " could not be built");
  }
  built.insert(name);
  return sibling_program(name);
}

bool is_on_path(const std::string& program) {
  return !bp::environment::find_executable(program).empty();
}

int run_command(const Command& command, const std::filesystem::path& log) {
  const Descriptor file(
      log.empty() ? -1 : open(log.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  const int output = file.get() >= 0 ? file.get() : STDERR_FILENO;
  boost::asio::io_context context;
  bp::process child = launch(context, command, {{}, output, output}, {false});
  for (bool is_told = false; child.running();
       std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
    if (interrupting_signal() != 0 && !std::exchange(is_told, true)) kill(child.id(), SIGTERM);
  }
  const int status = child.native_exit_code();
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace strain
