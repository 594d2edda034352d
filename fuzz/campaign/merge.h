// Joining campaigns that ran apart (docs/guides/nightly.md).
#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "reports/campaign_report.h"

namespace strain {

/// Adds the `sources` to the campaign in `out`, which may be new, and leaves them as they are. They
/// may be copies of one folder, and may have been merged before: nothing is counted twice. Once
/// `on_end`, if there is one, has returned, the report's findings count as told. Throws InputError
/// unless all are campaigns on one target.
CampaignReport merge_campaigns(const std::vector<std::filesystem::path>& sources,
                               const std::filesystem::path& out,
                               const std::function<void(const CampaignReport&)>& on_end);

}  // namespace strain
