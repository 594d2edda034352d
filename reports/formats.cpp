#include "reports/formats.h"

#include <array>

#include "reports/json.h"
#include "reports/markdown.h"

namespace strain {

std::span<const ReportFormat> report_formats() {
  static constexpr std::array<ReportFormat, 5> formats = {{
      {"json", "report.json",
       [](const CampaignReport& report) { return print_json(report_to_json(report)); }},
      {"junit", "junit.xml", junit_report},
      {"sarif", "report.sarif", sarif_report},
      {"markdown", "summary.md", markdown_summary},
      {"html", "report.html", html_report},
  }};
  return formats;
}

}  // namespace strain
