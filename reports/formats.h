// The files that a campaign's report is rendered as.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "reports/campaign_report.h"

namespace strain {

struct ReportFormat {
  /// What `report --as` takes.
  std::string_view name;
  /// In the campaign's folder.
  std::string_view file;
  std::string (*render)(const CampaignReport& report);
};

std::span<const ReportFormat> report_formats();

/// One test case for the campaign, and one for each finding: failed if it is new or has returned,
/// skipped if it is known, and passed if it is fixed.
std::string junit_report(const CampaignReport& report);

/// SARIF 2.1.0, with a result for each finding that is not fixed.
std::string sarif_report(const CampaignReport& report);

/// One page that needs no other file and runs no script.
std::string html_report(const CampaignReport& report);

/// The same for one file's verdict.
std::string html_verdict(const std::string& file, const Subject& subject, const Verdict& verdict);

}  // namespace strain
