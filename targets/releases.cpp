#include "targets/releases.h"

#include <algorithm>
#include <cstring>
#include <regex>

#include "process/interrupt.h"
#include "targets/catalog.h"

namespace strain {

std::vector<std::string> known_releases() {
  return {"2.7.1", "2.8.0", "2.9.1", "2.10.0", "2.12.1", "2.13.0", "2.14.1"};
}

std::vector<std::string> in_release_order(std::vector<std::string> releases) {
  for (const std::string& release : releases) {
    if (!std::regex_match(release, std::regex(R"(\d+\.\d+\.\d+)")))
      throw InputError("a release is written like 2.10.0, not '" + release + "'");
  }
  std::ranges::sort(releases, [](const std::string& one, const std::string& other) {
    return strverscmp(one.c_str(), other.c_str()) < 0;
  });
  releases.erase(std::ranges::unique(releases).begin(), releases.end());
  return releases;
}

std::string python_with_release(const std::string& release) {
  const std::filesystem::path prefix =
      std::filesystem::absolute(cache_folder()) / "releases" / release;
  // Inductor's kernels need a compiler that fits the environment's C++ runtime.
  const int status =
      run_command({{"bash", source_folder() / "scripts/install_packages", prefix,
                    "pytorch-cpu=" + release, "python>=3.11,<3.14", "numpy", "gxx=14"}});
  if (interrupting_signal() != 0) throw Interrupted();
  if (status != 0) throw EnvironmentError("PyTorch " + release + " could not be installed");
  return prefix / "bin/python";
}

}  // namespace strain
