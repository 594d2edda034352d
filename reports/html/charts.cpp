#include "reports/html/charts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace strain {
namespace {

using Json = nlohmann::json;

// The plot, within the picture that campaign.html draws.
constexpr double left = 44;
constexpr double top = 10;
constexpr double width = 440;
constexpr double height = 140;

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

Json chart(std::string_view title, const std::vector<Line>& lines, double least_top) {
  Point most{1e-3, least_top};
  for (const Line& line : lines) {
    for (const Point& point : line)
      most = {std::max(most.seconds, point.seconds), std::max(most.value, point.value)};
  }
  most.value = round_up(most.value);
  Json json = {{"title", title}};
  for (const double share : {0.0, 0.5, 1.0}) {
    json["ticks"].push_back({{"x", std::lround(left + width * share)},
                             {"y", std::lround(top + height * (1 - share))},
                             {"time", time_label(most.seconds * share)},
                             {"value", fmt::format("{:g}", most.value * share)}});
  }
  for (const Line& line : lines) {
    std::string points;
    for (const Point& point : line) {
      points += fmt::format("{:.1f},{:.1f} ", left + width * point.seconds / most.seconds,
                            top + height * (1 - point.value / most.value));
    }
    json["lines"].push_back(points);
  }
  return json;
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

Json charts_of(const CampaignReport& report) {
  std::vector<Line> speeds;
  std::vector<Line> findings;
  for (const Run& run : report.runs) {
    if (run.batch != report.runs.back().batch || run.timeline.empty()) continue;
    speeds.push_back(speed_of(run.timeline));
    findings.push_back(findings_of(run.timeline));
  }
  if (speeds.empty()) return Json::array();
  return Json::array(
      {chart("Graphs per second", speeds, 0.1), chart("New and returned findings", findings, 2)});
}

Json gauges_of(const std::vector<PieceResult>& profile) {
  Json gauges = Json::array();
  for (const PieceResult& piece : profile) {
    // From a hundredth of what is allowed to a hundred times it, with the limit in the middle.
    const double percent = std::clamp(25 * (2 + std::log10(piece.strain)), 0.0, 100.0);
    gauges.push_back({{"name", piece.name},
                      {"share", fmt::format("{:.2g}", piece.strain)},
                      {"is_over", piece.strain > 1},
                      {"percent", fmt::format("{:.1f}", percent)}});
  }
  return gauges;
}

}  // namespace strain
