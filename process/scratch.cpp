#include "process/scratch.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cstdlib>
#include <cstring>
#include <mutex>

#include "graph/files.h"

namespace strain {
namespace {

namespace fs = std::filesystem;

/// Made once the folder around it is locked. It also tells our folders from a user's.
constexpr const char* inner_name = "strain-scratch";
/// Tells the outer folder in the moments in which it is empty.
constexpr std::string_view outer_prefix = "strain-scratch.";
constexpr int max_attempts = 8;
constexpr off_t least_free_bytes = 16 << 20;

std::string temporary_folder() {
  const char* configured = std::getenv("TMPDIR");
  return configured != nullptr && *configured != '\0' ? configured : "/tmp";
}

Descriptor open_folder(const fs::path& path) {
  return Descriptor(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

void remove_abandoned_folders() {
  for (const fs::path& path : entries_of(temporary_folder())) {
    std::error_code ignored;
    if (!path.filename().string().starts_with("strain-")) continue;
    if (path.filename().string().starts_with(outer_prefix)) rmdir(path.c_str());
    if (!fs::exists(path / inner_name, ignored)) continue;
    const Descriptor folder = open_folder(path);
    struct stat status{};
    if (fstat(folder.get(), &status) == 0 && status.st_uid == getuid() &&
        flock(folder.get(), LOCK_EX | LOCK_NB) == 0)
      fs::remove_all(path, ignored);
  }
}

}  // namespace

ScratchFolder::ScratchFolder() {
  static std::once_flag swept;
  std::call_once(swept, remove_abandoned_folders);
  std::string cause;
  // Another process may sweep the folder away while it is still empty.
  for (int attempt = 0; attempt < max_attempts; ++attempt) {
    std::string pattern = temporary_folder() + "/" + std::string(outer_prefix) + "XXXXXX";
    const bool is_made = mkdtemp(pattern.data()) != nullptr;
    if (is_made) {
      lock_ = open_folder(pattern);
      flock(lock_.get(), LOCK_EX);
      path_ = fs::absolute(pattern) / inner_name;
      if (mkdir(path_.c_str(), 0700) == 0) return;
    }
    cause = std::strerror(errno);
    if (is_made) rmdir(pattern.c_str());
  }
  throw EnvironmentError("cannot create a folder in " + temporary_folder() + ": " + cause);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_.parent_path(), ignored);
}

int64_t ScratchFolder::bytes() const {
  int64_t blocks = 0;
  // Its user may remove files meanwhile.
  std::error_code gone;
  fs::recursive_directory_iterator entry(path_, gone);
  for (; !gone && entry != fs::recursive_directory_iterator(); entry.increment(gone)) {
    struct stat status{};
    if (lstat(entry->path().c_str(), &status) == 0) blocks += status.st_blocks;
  }
  return blocks * S_BLKSIZE;
}

void require_temporary_space() {
  // Only an allocation sees a quota.
  const Descriptor probe(open(temporary_folder().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600));
  const bool has_room = probe.get() >= 0 && fallocate(probe.get(), 0, 0, least_free_bytes) == 0;
  if (!has_room && (errno == ENOSPC || errno == EDQUOT))
    throw EnvironmentError("the disk that holds " + temporary_folder() +
                           " is full; make room, or set TMPDIR");
}

}  // namespace strain
