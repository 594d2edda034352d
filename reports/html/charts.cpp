#include "reports/html/charts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include "reports/escaping.h"

namespace strain {
namespace {

constexpr double left = 44;
constexpr double top = 10;
constexpr double width = 440;
constexpr double height = 140;
constexpr int colours = 6;

struct Point {
  double seconds;
  double value;
};
using Line = std::vector<Point>;

/// The next of 2, 4, 10, 20, 40 and so on, whose halves are round too.
double round_up(double value) {
  const double power = std::pow(10, std::floor(std::log10(value)));
  for (const double factor : {1, 2, 4}) {
    if (value <= factor * power) return factor * power;
  }
  return 10 * power;
}

std::string time_label(double seconds) {
  if (seconds == 0) return "0";
  return seconds < 180 ? fmt::format("{:.3g} s", seconds) : fmt::format("{:.0f} min", seconds / 60);
}

std::string chart(std::string_view title, const std::vector<Line>& lines, double least_top) {
  Point most{1e-3, least_top};
  for (const Line& line : lines) {
    for (const Point& point : line)
      most = {std::max(most.seconds, point.seconds), std::max(most.value, point.value)};
  }
  most.value = round_up(most.value);
  std::string text = fmt::format(
      R"(<figure><figcaption>{0}</figcaption><svg class="chart" role="img" aria-label="{0}" viewBox="0 0 520 175">)",
      title);
  for (const double share : {0.0, 0.5, 1.0}) {
    const double y = top + height * (1 - share);
    text += fmt::format(R"(<path d="M{} {}h{}"/><text x="{}" y="{}" text-anchor="end">{:g}</text>)",
                        left, y, width, left - 6, y + 4, most.value * share);
    text += fmt::format(R"(<text x="{}" y="{}" text-anchor="middle">{}</text>)",
                        left + width * share, top + height + 18, time_label(most.seconds * share));
  }
  for (size_t i = 0; i < lines.size(); ++i) {
    text += fmt::format(R"(<polyline class="line{}" points=")", i % colours);
    for (const Point& point : lines[i]) {
      text += fmt::format("{:.1f},{:.1f} ", left + width * point.seconds / most.seconds,
                          top + height * (1 - point.value / most.value));
    }
    text += "\"/>";
  }
  return text + "</svg></figure>";
}

/// A batch's graphs are counted at its end, so they are spread over the time since the one before.
Line speed_of(const std::vector<Sample>& timeline) {
  Line line;
  Sample before;
  for (const Sample& sample : timeline) {
    const bool is_idle = sample.graphs == before.graphs && &sample != &timeline.back();
    if (is_idle || sample.seconds <= before.seconds) continue;
    const double rate =
        static_cast<double>(sample.graphs - before.graphs) / (sample.seconds - before.seconds);
    line.insert(line.end(), {{before.seconds, rate}, {sample.seconds, rate}});
    before = sample;
  }
  return line;
}

Line findings_of(const std::vector<Sample>& timeline) {
  Line line = {{0, 0}};
  for (const Sample& sample : timeline) {
    const double before = line.back().value;
    line.insert(line.end(),
                {{sample.seconds, before}, {sample.seconds, static_cast<double>(sample.findings)}});
  }
  return line;
}

}  // namespace

std::string draw_progress(const CampaignReport& report) {
  std::vector<Line> speeds;
  std::vector<Line> findings;
  for (const Run& run : report.runs) {
    if (run.batch != report.runs.back().batch || run.timeline.empty()) continue;
    speeds.push_back(speed_of(run.timeline));
    findings.push_back(findings_of(run.timeline));
  }
  if (speeds.empty()) return "";
  return chart("Graphs per second", speeds, 0.1) + chart("New and returned findings", findings, 2);
}

std::string draw_profile(const std::vector<PieceResult>& profile) {
  if (profile.empty()) return "";
  std::string rows;
  for (const PieceResult& piece : profile) {
    // From a hundredth of what is allowed to a hundred times it, with the limit in the middle.
    const double percent = std::clamp(25 * (2 + std::log10(piece.strain)), 0.0, 100.0);
    rows += fmt::format(
        R"(<tr><td class="text">{}<td class="number">{:.2g}<td class="gauge"><div{} style="width:{:.1f}%"></div>)",
        as_markup_text(piece.name), piece.strain, piece.strain > 1 ? R"( class="over")" : "",
        percent);
  }
  return "<h4>Error by layer</h4><p class=\"faint\">Each piece's largest error on its own inputs, "
         "as a share of what honest rounding allows. Past the line it leaves the envelope.</p>"
         R"(<table class="profile"><thead><tr><th>Piece<th class="number">Share<th></thead><tbody>)" +
         rows + "</tbody></table>";
}

}  // namespace strain
