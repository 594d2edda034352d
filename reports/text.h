// The records as text for people: on a terminal, and in a finding's README.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "reports/finding.h"

namespace strain {

std::string describe_subject(const Subject& subject);

/// The verdict on its first line, then what differed and the log.
std::string describe_verdict(const Verdict& verdict);

/// One line, without a newline.
std::string describe_progress(const Tally& tally, size_t findings, double seconds);

std::string describe_campaign(const CampaignReport& report);

/// The README of a finding's folder. `other_files` are the reproducers that lie in it.
std::string finding_readme(const Finding& finding, const std::string& graph_text,
                           const std::vector<std::string>& other_files);

/// A command that a POSIX shell splits into exactly these words.
std::string shell_command(const std::vector<std::string>& words);

/// `text` with its control characters, other than newline and tab, made visible, so that a
/// compiler's message cannot drive the terminal.
std::string printable(std::string_view text);

}  // namespace strain
