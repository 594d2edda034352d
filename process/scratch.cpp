#include "process/scratch.h"

#include <cstdlib>
#include <cstring>

#include "graph/error.h"

namespace strain {

ScratchFolder::ScratchFolder() {
  const char* configured = std::getenv("TMPDIR");
  const std::string parent = configured != nullptr && *configured != '\0' ? configured : "/tmp";
  std::string pattern = parent + "/strain-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) {
    throw EnvironmentError("cannot create a folder in " + parent + ": " + std::strerror(errno));
  }
  path_ = std::filesystem::absolute(pattern);
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace strain
