// What a person decides about a campaign's findings. Each function throws InputError when the path
// is not a finding's or its campaign is running, and writes the reports anew.
#pragma once

#include <filesystem>
#include <string>

#include "reports/finding.h"

namespace strain {

/// Replaces the finding's mark. `link` goes with Mark::Kind::Reported.
Finding mark_finding(const std::filesystem::path& finding_folder, Mark mark,
                     const std::string& link);

/// Makes a finding of its own of the variant whose graph that is, and returns it. The failures that
/// need the same go along, and so will later ones.
Finding split_finding(const std::filesystem::path& variant_file);

}  // namespace strain
