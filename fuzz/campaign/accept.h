// From a finding to a case that `replay` checks from then on.
#pragma once

#include <filesystem>
#include <string>

#include "reports/finding.h"

namespace strain {

struct AcceptedCase {
  std::filesystem::path file;
  Subject subject;
};

/// Writes the reduced graph of the finding in that folder, with its title, the link and the
/// verdicts to expect, and notes the link in the campaign. `out` is a `.graph` file, or a folder in
/// which the title names it. Without `force`, it throws InputError rather than replace another
/// graph, or an edited file.
AcceptedCase accept_finding(const std::filesystem::path& finding_folder, const std::string& link,
                            const std::filesystem::path& out, bool force);

}  // namespace strain
