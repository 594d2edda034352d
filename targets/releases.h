// PyTorch's CPU releases, each in an environment of its own in the cache.
#pragma once

#include <string>
#include <vector>

namespace strain {

/// Those that Strain knows to work, the oldest first.
std::vector<std::string> known_releases();

/// The oldest first, and each once. Throws InputError for one that is not like "2.10.0".
std::vector<std::string> in_release_order(std::vector<std::string> releases);

/// Its Python, which is installed from conda-forge unless it is there. Throws EnvironmentError.
std::string python_with_release(const std::string& release);

}  // namespace strain
