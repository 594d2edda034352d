// The records as JSON: what `--json` prints and what a campaign folder stores.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "reports/campaign_report.h"

namespace strain {

/// The readers throw nlohmann::json::exception or InputError on what the writers would not write.
nlohmann::json verdict_to_json(const Verdict& verdict);
Verdict verdict_from_json(const nlohmann::json& json);

nlohmann::json mark_to_json(const Mark& mark);
Mark mark_from_json(const nlohmann::json& json);

/// By each group's name: how much has been reached, and what has not.
nlohmann::json reach_to_json(const std::vector<ReachedGroup>& groups);

/// What a finding's folder shows as finding.json.
nlohmann::json finding_to_json(const Finding& finding);

nlohmann::json subject_to_json(const Subject& subject);
Subject subject_from_json(const nlohmann::json& json);

nlohmann::json run_to_json(const Run& run);
Run run_from_json(const nlohmann::json& json);

nlohmann::json report_to_json(const CampaignReport& report);

/// Indented, with a final newline; bytes that are not UTF-8 are replaced.
std::string print_json(const nlohmann::json& json);

}  // namespace strain
