// The records as Markdown.
#pragma once

#include <string>
#include <vector>

#include "reports/campaign_report.h"

namespace strain {

/// The README of a finding's folder. `other_files` are the reproducers that lie in it.
std::string finding_readme(const Finding& finding, const std::vector<std::string>& other_files);

/// For a CI job's summary page.
std::string markdown_summary(const CampaignReport& report);

}  // namespace strain
