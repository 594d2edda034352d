#include "reports/html/drawing.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "graph/walk.h"

namespace strain {
namespace {

using Json = nlohmann::json;

constexpr int character_width = 8;
constexpr int box_height = 42;
constexpr int row_height = 74;
constexpr int gap = 16;
constexpr size_t max_label = 36;
/// What an edge takes in a row that it passes through.
constexpr int passage_width = 2;

struct Box {
  std::string label;
  std::string caption;
  /// Empty for a passage.
  std::string style;
  std::set<size_t> sources;
  size_t row = 0;
  int x = 0;

  int width() const {
    if (style.empty()) return passage_width;
    return static_cast<int>(std::max(label.size(), caption.size())) * character_width + gap;
  }
  int middle() const { return x + width() / 2; }
  int top() const { return static_cast<int>(row) * row_height + 2; }
};

std::string shortened(const std::string& text) {
  return text.size() <= max_label ? text : text.substr(0, max_label - 3) + "...";
}

std::string caption_of(const TensorSpec& tensor) {
  return fmt::format("{} {}", name_of(tensor.dtype), tensor.shape);
}

class Drawing {
 public:
  Drawing(const Graph& graph, std::string differing) : differing_(std::move(differing)) {
    for (const Parameter& parameter : graph.parameters)
      add({parameter.name, caption_of(parameter.tensor), "input"}, {parameter.name});
    for (size_t i = 0; i < graph.inputs.size(); ++i) {
      const auto* tensor =
          graph.calls.empty() ? nullptr : std::get_if<TensorSpec>(&graph.calls.back().arguments[i]);
      add({graph.inputs[i], tensor != nullptr ? caption_of(*tensor) : "", "input"},
          {graph.inputs[i]});
    }
    for (const Statement& statement : graph.statements) {
      Box box{statement.op, fmt::to_string(fmt::join(statement.results, ", ")), "operator"};
      for_each_use(statement, [&](const Name& name, Location) {
        box.sources.insert(definitions_.at(name.text));
      });
      add(std::move(box), statement.results);
    }
    Box result{"return", "", "output"};
    for (const Argument& output : graph.outputs) {
      const std::string& name = std::get<Name>(output.value).text;
      result.caption += (result.caption.empty() ? "" : ", ") + name;
      result.sources.insert(definitions_.at(name));
    }
    if (!graph.outputs.empty()) add(std::move(result), {});
  }

  Json laid_out() {
    const auto [width, height] = place();
    Json json = {
        {"width", width}, {"height", height}, {"paths", Json::array()}, {"boxes", Json::array()}};
    for (const Box& box : boxes_) {
      for (const size_t source : box.sources) json["paths"].push_back(edge(boxes_[source], box));
      if (box.style.empty()) {
        json["paths"].push_back(fmt::format("M{} {}v{}", box.middle(), box.top(), box_height));
        continue;
      }
      json["boxes"].push_back({{"style", box.style},
                               {"x", box.x},
                               {"y", box.top()},
                               {"width", box.width()},
                               {"height", box_height},
                               {"middle", box.middle()},
                               {"label", box.label},
                               {"caption", box.caption}});
    }
    return json;
  }

 private:
  void add(Box box, const std::vector<std::string>& names) {
    box.label = shortened(box.label);
    box.caption = shortened(box.caption);
    if (std::ranges::count(names, differing_) != 0) box.style += " differs";
    for (const size_t source : box.sources) box.row = std::max(box.row, boxes_[source].row + 1);
    std::set<size_t> sources;
    for (const size_t source : box.sources) sources.insert(carried_down(source, box.row - 1));
    box.sources = std::move(sources);
    for (const std::string& name : names) definitions_[name] = boxes_.size();
    boxes_.push_back(std::move(box));
  }

  /// An edge gets a place of its own in each row that it skips, so that it runs behind no box.
  size_t carried_down(size_t source, size_t row) {
    while (boxes_[source].row < row) {
      const auto [passage, is_new] = passages_.try_emplace(source, boxes_.size());
      if (is_new) boxes_.push_back({.sources = {source}, .row = boxes_[source].row + 1});
      source = passage->second;
    }
    return source;
  }

  int below_its_sources(const Box& box) const {
    int sum = 0;
    for (const size_t source : box.sources) sum += boxes_[source].middle();
    return box.sources.empty() ? 0 : sum / static_cast<int>(box.sources.size());
  }

  /// Returns the width and the height.
  std::pair<int, int> place() {
    std::map<size_t, std::vector<Box*>> rows;
    for (Box& box : boxes_) rows[box.row].push_back(&box);
    int width = 0;
    for (auto& [number, row] : rows) {
      std::ranges::stable_sort(row, {}, [&](const Box* box) { return below_its_sources(*box); });
      int free = 2;
      for (Box* box : row) {
        box->x = std::max(free, below_its_sources(*box) - box->width() / 2);
        free = box->x + box->width() + gap;
      }
      width = std::max(width, free);
    }
    return {width, static_cast<int>(rows.size()) * row_height - row_height + box_height + 4};
  }

  static std::string edge(const Box& from, const Box& to) {
    const int start = from.top() + box_height;
    return fmt::format("M{0} {1}C{0} {2} {3} {2} {3} {4}", from.middle(), start,
                       (start + to.top()) / 2, to.middle(), to.top());
  }

  std::string differing_;
  std::vector<Box> boxes_;
  std::map<std::string, size_t> definitions_;
  /// The passage that lies under each box.
  std::map<size_t, size_t> passages_;
};

}  // namespace

Json drawing_of(const Graph& graph, const std::string& differing) {
  return Drawing(graph, differing).laid_out();
}

}  // namespace strain
