// strain-keeper [NAME=VALUE]... -- PROGRAM [ARGUMENT]...
//
// Runs a program so that none of its descendants outlives it, not even one that has left its
// session and lost its parent. It ends as the program did. SIGTERM is passed on, and `kill_signal`
// kills them all.
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "process/process_tree.h"

namespace strain {
namespace {

constexpr int cannot_start = 127;

[[noreturn]] void become_program(char** words, const sigset_t& mask) {
  sigprocmask(SIG_SETMASK, &mask, nullptr);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (; *words != nullptr && std::string_view(*words) != "--"; ++words) putenv(*words);
  if (*words != nullptr && *++words != nullptr) {
    execv(*words, words);
    std::perror(*words);
  }
  _exit(cannot_start);
}

/// Reaps orphans meanwhile. Returns the program's status.
int wait_for(pid_t program, const sigset_t& awaited) {
  for (;;) {
    const int signal = sigwaitinfo(&awaited, nullptr);
    if (signal == SIGTERM) kill(program, SIGTERM);
    if (signal == kill_signal) kill(program, SIGKILL);
    int status = 0;
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended == program) return status;
    }
  }
}

void kill_descendants() {
  do {
    for (const pid_t process : process_tree(getpid())) {
      if (process != getpid()) kill(process, SIGKILL);
    }
  } while (wait(nullptr) > 0);
}

}  // namespace
}  // namespace strain

int main(int, char** words) {
  using namespace strain;
  sigset_t awaited;
  sigset_t before;
  sigemptyset(&awaited);
  // A terminal's signals reach the program by themselves.
  for (const int signal : {SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGQUIT, kill_signal})
    sigaddset(&awaited, signal);
  sigprocmask(SIG_BLOCK, &awaited, &before);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const pid_t program = fork();
  if (program == 0) become_program(words + 1, before);
  if (program < 0) {
    std::perror("fork");
    return cannot_start;
  }
  close(STDIN_FILENO);
  close(STDOUT_FILENO);

  const int status = wait_for(program, awaited);
  kill_descendants();
  if (!WIFSIGNALED(status)) return WEXITSTATUS(status);
  std::signal(WTERMSIG(status), SIG_DFL);
  sigset_t fatal;
  sigemptyset(&fatal);
  sigaddset(&fatal, WTERMSIG(status));
  sigprocmask(SIG_UNBLOCK, &fatal, nullptr);
  return raise(WTERMSIG(status));
}
