// The records as text for a terminal.
#pragma once

#include <string>

#include "reports/campaign_report.h"
#include "reports/escaping.h"
#include "reports/markdown.h"

namespace strain {

std::string describe_subject(const Subject& subject);

/// What differed, then a line for each note.
std::string describe_difference(const Verdict& verdict);

/// The verdict on its first line, then what differed and the log.
std::string describe_verdict(const Verdict& verdict);

/// Such as "graph 7 of seed 1".
std::string describe_origin(const Origin& origin);

std::string_view heading_of_graph(const Variant& variant);

/// Such as "duplicate of 003", with its note. Empty if there is no mark.
std::string describe_mark(const Finding& finding);

/// How many failures wait, without a full stop.
std::string describe_pending(const CampaignReport& report);

/// One line, without a newline.
std::string describe_progress(const Tally& tally, size_t findings, double seconds);

/// Such as "1 new, 2 known".
std::string describe_standings(const CampaignReport& report);

/// Its verdicts, in one line.
std::string describe_tally(const Tally& tally);

std::string describe_campaign(const CampaignReport& report);

/// Milliseconds since 1970, to the minute.
std::string describe_time(int64_t time);

}  // namespace strain
