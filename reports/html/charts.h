// A campaign's progress as SVG charts, styled by page.css.
#pragma once

#include <string>

#include "reports/campaign_report.h"

namespace strain {

/// Two figures, graphs per second and new findings, with a line for each of the report's latest
/// runs. Empty if they have no timeline.
std::string draw_progress(const CampaignReport& report);

/// A bar for each piece of a model: its error against what is allowed. Empty if there are none.
std::string draw_profile(const std::vector<PieceResult>& profile);

}  // namespace strain
