#include "fuzz/pieces/anatomy.h"

#include <algorithm>
#include <set>

#include "graph/builtins.h"
#include "graph/inputs.h"
#include "graph/operators.h"
#include "graph/traits.h"
#include "graph/walk.h"

namespace strain {
namespace {

/// A coarse piece has from so many to so many layers, and a fine one at most so many statements.
constexpr int least_layers = 3;
constexpr int most_layers = 7;
constexpr size_t most_statements = 40;

std::optional<Family> family_of(const Statement& statement) {
  const Operator* row = find_operator(statement);
  return row == nullptr ? std::nullopt : std::optional(row->family);
}

bool is_layer(const Statement& statement) {
  const std::optional<Family> family = family_of(statement);
  return family == Family::Matmul || family == Family::Convolution || family == Family::Softmax;
}

/// What it gives depends on more than the values and the first layout of its operand.
bool depends_on_storage(const Statement& statement) {
  return Traits(statement.op).has(Trait::ReadsLayout) || statement.op == "set_" ||
         statement.op.starts_with("resize") ||
         (family_of(statement) == Family::View && statement_writes(statement));
}

}  // namespace

int depth_of(const Graph& graph) {
  return static_cast<int>(std::ranges::count_if(graph.statements, is_layer));
}

Anatomy::Anatomy(const Graph& graph, std::vector<Survey> surveys)
    : graph_(graph), surveys_(std::move(surveys)), writers_(surveys_.size()) {
  for (size_t call = 0; call < surveys_.size(); ++call) {
    differentiates_ |= runs_backward(graph, call);
    for (size_t i = 0; i < surveys_[call].writes.size(); ++i) {
      for (const int storage : surveys_[call].writes[i]) writers_[call][storage].push_back(i);
    }
  }
  find_lives();
  rate_cuts();
}

void Anatomy::find_lives() {
  for (const Parameter& parameter : graph_.parameters) lives_[parameter.name] = {};
  for (const std::string& name : graph_.inputs) lives_[name] = {};
  for (auto& [name, life] : lives_)
    life.is_result = is_written_in(name, 0, graph_.statements.size());
  for (size_t i = 0; i < graph_.statements.size(); ++i) {
    for_each_use(graph_.statements[i],
                 [&](const Name& name, Location) { lives_[name.text].last_read = i; });
    for (const std::string& name : graph_.statements[i].results) {
      if (name != unused_result) lives_[name] = {i + 1, i};
    }
  }
  for (const Argument& output : graph_.outputs)
    lives_[output.get_if<Name>()->text].is_result = true;
}

void Anatomy::rate_cuts() {
  const size_t count = graph_.statements.size();
  widths_.assign(count + 1, 0);
  std::vector<bool> is_possible(count + 1, true);
  const auto forbid = [&](size_t first, size_t last) {
    for (size_t cut = std::max<size_t>(first, 1); cut <= last && cut < count; ++cut)
      is_possible[cut] = false;
  };
  // By call and storage, how many variables on it are live at each cut.
  std::map<std::pair<size_t, int>, std::vector<int>> sharers;
  for (const auto& [name, life] : lives_) {
    const size_t end = life.is_result ? count : life.last_read;
    if (!is_tensor(name)) {
      // Eager's `item()` need not be the target's.
      if (life.born > 0 && !builtin_of(graph_.statements[life.born - 1])) forbid(life.born, end);
      continue;
    }
    for (size_t cut = life.born; life.born > 0 && cut <= life.last_read; ++cut)
      widths_[cut] += element_count(std::get<TensorView>(value(0, name)).shape);
    for (size_t call = 0; call < surveys_.size(); ++call) {
      const auto writers = writers_[call].find(storage_of(call, name));
      if (writers == writers_[call].end()) continue;
      // A piece's inputs share nothing, so a later write must reach only one of them.
      std::vector<int>& live = sharers[{call, writers->first}];
      live.resize(count + 1);
      for (size_t cut = life.born; cut <= std::min(end, writers->second.back()); ++cut) {
        if (++live[cut] > 1) forbid(cut, cut);
      }
      // Its gradient is read off a sum, which would take the write in its place.
      if (life.born == 0 && has_gradient(name)) forbid(0, count);
    }
  }
  for (size_t i = 0; i < count; ++i) {
    if (depends_on_storage(graph_.statements[i])) forbid(0, count);
  }
  for (size_t cut = 0; cut <= count; ++cut) {
    if (!is_possible[cut]) widths_[cut] = -1;
  }
}

const Value& Anatomy::value(size_t call, const std::string& name) const {
  return surveys_.at(call).values.at(name);
}

bool Anatomy::is_tensor(const std::string& name) const {
  return std::ranges::all_of(surveys_, [&](const Survey& survey) {
    return std::holds_alternative<TensorView>(survey.values.at(name));
  });
}

int Anatomy::storage_of(size_t call, const std::string& name) const {
  const auto* view = std::get_if<TensorView>(&value(call, name));
  return view != nullptr ? view->storage : -1;
}

bool Anatomy::has_gradient(const std::string& name) const {
  return differentiates_ && std::ranges::any_of(surveys_, [&](const Survey& survey) {
           return survey.differentiable.contains(name);
         });
}

bool Anatomy::is_made_in(const std::string& name, size_t begin, size_t end) const {
  return lives_.at(name).born > begin && lives_.at(name).born <= end;
}

bool Anatomy::is_written_in(const std::string& name, size_t begin, size_t end) const {
  for (size_t call = 0; call < surveys_.size(); ++call) {
    const auto writers = writers_[call].find(storage_of(call, name));
    if (writers == writers_[call].end()) continue;
    const auto first = std::ranges::lower_bound(writers->second, begin);
    if (first != writers->second.end() && *first < end) return true;
  }
  return false;
}

bool Anatomy::is_live_at(const std::string& name, size_t cut) const {
  const Life& life = lives_.at(name);
  return life.born <= cut && (life.is_result || life.last_read >= cut);
}

std::vector<std::string> Anatomy::operands_of(size_t begin, size_t end) const {
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (size_t i = begin; i < end; ++i) {
    for_each_use(graph_.statements[i], [&](const Name& name, Location) {
      if (!is_made_in(name.text, begin, end) && seen.insert(name.text).second)
        names.push_back(name.text);
    });
  }
  return names;
}

std::vector<std::string> Anatomy::results_of(size_t begin, size_t end) const {
  std::vector<std::string> names = operands_of(begin, end);
  std::erase_if(names, [&](const std::string& name) { return !is_written_in(name, begin, end); });
  for (size_t i = begin; i < end; ++i) {
    const std::vector<std::string>& made = graph_.statements[i].results;
    names.insert(names.end(), made.begin(), made.end());
  }
  std::erase_if(names, [&](const std::string& name) {
    return name == unused_result || !is_tensor(name) || !is_live_at(name, end);
  });
  return names;
}

Cuts Anatomy::coarse_cuts() const {
  const size_t count = graph_.statements.size();
  Cuts cuts = {0};
  for (;;) {
    size_t best = count;
    int layers = 0;
    size_t cut = cuts.back() + 1;
    for (; cut < count && (layers <= most_layers || best == count); ++cut) {
      layers += is_layer(graph_.statements[cut - 1]) ? 1 : 0;
      // Right after a layer is where the fine cuts are, and these should overlap them.
      if (layers < least_layers || widths_[cut] < 0 || is_layer(graph_.statements[cut - 1]))
        continue;
      if (best == count || widths_[cut] < widths_[best]) best = cut;
    }
    cuts.push_back(best);
    if (best == count) return cuts;
  }
}

Cuts Anatomy::fine_cuts() const {
  const size_t count = graph_.statements.size();
  // A graph without layers is deep by its length alone.
  const size_t longest = std::clamp<size_t>(count / 8, 1, most_statements);
  Cuts cuts = {0};
  bool is_due = false;
  for (size_t cut = 1; cut < count; ++cut) {
    is_due |= is_layer(graph_.statements[cut - 1]) || cut - cuts.back() >= longest;
    if (is_due && widths_[cut] >= 0) {
      cuts.push_back(cut);
      is_due = false;
    }
  }
  cuts.push_back(count);
  return cuts;
}

Cuts Anatomy::cuts_within(size_t begin, size_t end) const {
  Cuts cuts = {0};
  for (size_t cut = std::max<size_t>(begin, 1); cut <= end; ++cut) {
    if (widths_[cut] >= 0) cuts.push_back(cut);
  }
  return cuts;
}

}  // namespace strain
