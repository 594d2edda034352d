#include "process/process_tree.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>

namespace strain {

std::vector<pid_t> process_tree(pid_t root) {
  std::vector<pid_t> tree = {root};
  for (size_t i = 0; i < tree.size(); ++i) {
    // Any of these may end while it is being read.
    std::error_code gone;
    std::filesystem::directory_iterator task("/proc/" + std::to_string(tree[i]) + "/task", gone);
    for (; !gone && task != std::filesystem::directory_iterator(); task.increment(gone)) {
      std::ifstream children(task->path() / "children");
      for (pid_t child = 0; children >> child;) tree.push_back(child);
    }
  }
  return tree;
}

int64_t resident_bytes(pid_t root) {
  int64_t pages = 0;
  for (pid_t process : process_tree(root)) {
    std::ifstream statm("/proc/" + std::to_string(process) + "/statm");
    int64_t size = 0;
    int64_t resident = 0;
    if (statm >> size >> resident) pages = std::max(pages, resident);
  }
  return pages * sysconf(_SC_PAGESIZE);
}

}  // namespace strain
