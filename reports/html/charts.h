// A campaign's progress and a model's errors, laid out for the templates.
#pragma once

#include <nlohmann/json.hpp>

#include "reports/campaign_report.h"

namespace strain {

/// Two figures, graphs per second and new findings, with a line for each of the report's latest
/// runs. Empty if they have no timeline.
nlohmann::json charts_of(const CampaignReport& report);

/// A bar for each piece of a model: its error against what is allowed. Empty if there are none.
nlohmann::json gauges_of(const std::vector<PieceResult>& profile);

}  // namespace strain
