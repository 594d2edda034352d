// What /proc says about a process and its descendants.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <cstdint>
#include <vector>

namespace strain {

/// Makes a keeper (keeper_main.cpp) kill its whole tree.
inline constexpr int kill_signal = SIGUSR1;

/// `root` and all its living descendants.
std::vector<pid_t> process_tree(pid_t root);

/// The resident memory of the largest of them. A sum would count again what forks share.
int64_t resident_bytes(pid_t root);

}  // namespace strain
