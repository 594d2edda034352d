#include "fuzz/reduce/cleanup.h"

#include <algorithm>

#include "graph/builtins.h"
#include "graph/edits.h"
#include "graph/operators.h"
#include "graph/seal.h"
#include "graph/walk.h"

namespace strain::reduce {
namespace {

constexpr int64_t max_listed_elements = 64;

/// Adds what the remaining statements read to `live`.
void remove_dead(std::vector<Statement>& statements, std::set<std::string>& live) {
  std::vector<Statement> kept;
  for (auto statement = statements.rbegin(); statement != statements.rend(); ++statement) {
    const auto is_live = [&](const std::string& name) { return live.contains(name); };
    if (!has_effect(*statement) && std::ranges::none_of(statement->results, is_live)) continue;
    for (Block& block : statement->blocks) {
      for (const Argument& result : block.results) {
        if (const auto* name = result.get_if<Name>()) live.insert(name->text);
      }
      remove_dead(block.statements, live);
    }
    for_each_use(*statement, [&](const Name& name) { live.insert(name.text); });
    kept.push_back(std::move(*statement));
  }
  statements.assign(std::make_move_iterator(kept.rbegin()), std::make_move_iterator(kept.rend()));
}

}  // namespace

bool has_effect(const Statement& statement) {
  return statement_writes(statement) || builtin_of(statement) == Builtin::GraphBreak;
}

void remove_dead_code(Graph& graph) {
  std::set<std::string> live;
  std::erase_if(graph.outputs, [](const Argument& output) { return !output.is<Name>(); });
  for (const Argument& output : graph.outputs) live.insert(output.get_if<Name>()->text);
  remove_dead(graph.statements, live);
  std::erase_if(graph.parameters,
                [&](const Parameter& parameter) { return !live.contains(parameter.name); });
  for (size_t position = graph.inputs.size(); position-- > 0;) {
    if (!live.contains(graph.inputs[position])) remove_input(graph, position);
  }
  drop_unused_recordings(graph);
}

void return_unread_values(Graph& graph) {
  const std::set<std::string> used = used_names(graph);
  for (const Statement& statement : graph.statements) {
    const auto is_used = [&](const std::string& name) { return used.contains(name); };
    if ((builtin_of(statement) && statement.blocks.empty()) ||
        std::ranges::any_of(statement.results, is_used))
      continue;
    const auto named = std::ranges::find_if(statement.results,
                                            [](const auto& name) { return name != unused_result; });
    if (named != statement.results.end()) graph.outputs.push_back(variable(*named));
  }
}

void rename_variables(Graph& graph) {
  std::map<std::string, std::string> renamed;
  std::map<char, int> counts;
  const auto next_name = [&](const std::string& name, char stem) {
    return renamed[name] = stem + std::to_string(counts[stem]++);
  };
  for (Parameter& parameter : graph.parameters) parameter.name = next_name(parameter.name, 'w');
  for (std::string& input : graph.inputs) input = next_name(input, 'x');
  for (Statement& statement : graph.statements) {
    for_each_definition(statement, [&](const std::string& name) { next_name(name, 't'); });
    strain::rename(statement, renamed);
  }
  const auto rename = [&](Name& name) { name.text = renamed.at(name.text); };
  for (Argument& output : graph.outputs) rename(std::get<Name>(output.value));
  for (Call& call : graph.calls) {
    for (CallArgument& argument : call.arguments) {
      auto* plain = std::get_if<Argument>(&argument);
      if (plain != nullptr && plain->is<Name>()) rename(std::get<Name>(plain->value));
    }
  }
}

void set_elements(Graph& graph, TensorSpec& tensor, Buffer packed, std::string key) {
  const bool was_listed = !tensor.values.empty();
  tensor.values.clear();
  tensor.recording.clear();
  const int64_t count = element_count(tensor.shape);
  if (was_listed || count <= max_listed_elements) {
    const DType part = part_of(tensor.dtype);
    for (int64_t i = 0; i < count * parts_in(tensor.dtype); ++i)
      tensor.values.push_back(literal(load_element(part, &packed[i * size_of(part)])));
    return;
  }
  // Named after its contents, so that equal text means equal graphs.
  const std::string_view bytes(reinterpret_cast<const char*>(packed.data()), packed.size());
  tensor.recording =
      key.empty() ? std::string(name_of(tensor.dtype)) + "-" + digest_of(bytes) : std::move(key);
  graph.recordings[tensor.recording] =
      std::make_shared<Recording>(Recording{tensor.dtype, tensor.shape, std::move(packed)});
  if (graph.recordings_file.empty()) graph.recordings_file = "recordings.safetensors";
}

Buffer listed_elements(const Graph& graph, const TensorSpec& tensor) {
  if (!tensor.recording.empty()) return graph.recordings.at(tensor.recording)->bytes;
  const int64_t size = size_of(part_of(tensor.dtype));
  Bytes packed(tensor.values.size() * size);
  for (size_t i = 0; i < tensor.values.size(); ++i) {
    store_element(part_of(tensor.dtype), &packed[i * size], *number_of(tensor.values[i]));
  }
  return packed;
}

}  // namespace strain::reduce
