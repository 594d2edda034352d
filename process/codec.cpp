#include "process/codec.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "graph/edits.h"
#include "graph/parser.h"
#include "graph/printer.h"
#include "process/structure.h"

namespace strain {
namespace {

constexpr std::array<std::string_view, 7> status_names = {
    "finished", "unsupported", "error", "memory", "crash", "timeout", "compiled"};

template <typename Decode>
auto decoding(const Decode& decode) {
  try {
    return decode();
  } catch (const Json::exception& error) {
    throw ProtocolError(error.what());
  }
}

Json encode_value(const Value& value) {
  if (const auto* flag = std::get_if<bool>(&value)) return *flag;
  if (const auto* integer = std::get_if<int64_t>(&value)) return *integer;
  if (std::holds_alternative<None>(value)) return nullptr;
  Json json;
  if (const auto* real = std::get_if<double>(&value)) {
    json["float"] = print_number(*real);
  } else if (const auto* same = std::get_if<SameAs>(&value)) {
    json["same"] = same->position;
  } else {
    const auto& view = std::get<TensorView>(value);
    json["dtype"] = name_of(view.dtype);
    json["shape"] = view.shape;
    json["strides"] = view.strides;
    json["offset"] = view.offset;
    json["storage"] = view.storage;
  }
  return json;
}

/// A size, a stride or an index. Some languages write every number as a float.
int64_t decode_count(const Json& json, double limit = 0x1p62) {
  const auto number = json.get<double>();
  if (number < 0 || number >= limit || number != std::trunc(number))
    throw ProtocolError("a size, stride, offset or index is no whole number in its range");
  return json.get<int64_t>();
}

Shape decode_counts(const Json& list) {
  Shape counts;
  for (const Json& json : list.get_ref<const Json::array_t&>())
    counts.push_back(decode_count(json));
  return counts;
}

TensorView decode_view(const Json& json, const std::vector<Buffer>& storages) {
  const auto dtype = dtype_named(json.at("dtype").get<std::string>());
  if (!dtype) throw ProtocolError("a tensor has an unknown dtype");
  TensorView view{*dtype, decode_counts(json.at("shape")), decode_counts(json.at("strides")),
                  decode_count(json.at("offset")),
                  static_cast<int>(decode_count(json.at("storage"), std::ssize(storages)))};
  if (view.strides.size() != view.shape.size())
    throw ProtocolError("a tensor's description is malformed");
  // In floating point, so that absurd sizes cannot overflow.
  double elements = 1;
  double without_zeros = 1;
  auto last = static_cast<double>(view.offset);
  for (size_t d = 0; d < view.shape.size(); ++d) {
    const auto size = static_cast<double>(view.shape[d]);
    elements *= size;
    without_zeros *= std::max(size, 1.0);
    last += (size - 1) * static_cast<double>(view.strides[d]);
  }
  if (without_zeros >= 0x1p63) throw ProtocolError("a tensor's sizes overflow");
  const int64_t capacity = std::ssize(storages[view.storage]) / size_of(*dtype);
  if (elements != 0 && (elements > 0x1p31 || last >= static_cast<double>(capacity))) {
    throw ProtocolError("a tensor reaches outside its storage");
  }
  return view;
}

Json encode_values(const std::vector<Value>& values) {
  Json json = Json::array();
  for (const Value& value : values) json.push_back(encode_value(value));
  return json;
}

std::vector<Value> decode_values(const Json& list, const std::vector<Buffer>& storages) {
  std::vector<Value> values;
  for (const Json& json : list) {
    if (json.is_null()) {
      values.emplace_back(None{});
    } else if (json.is_boolean()) {
      values.emplace_back(json.get<bool>());
    } else if (json.is_number_integer()) {
      values.emplace_back(json.get<int64_t>());
    } else if (json.contains("float")) {
      values.emplace_back(std::strtod(json["float"].get<std::string>().c_str(), nullptr));
    } else if (json.contains("same")) {
      values.emplace_back(SameAs{static_cast<int>(decode_count(json["same"], std::ssize(values)))});
    } else {
      values.emplace_back(decode_view(json, storages));
    }
  }
  return values;
}

/// The parameters' storages, and then the call's.
std::vector<Buffer> storages_given(const Inputs& given, size_t call) {
  if (call >= given.calls.size()) return {};
  std::vector<Buffer> storages = given.parameters.storages;
  storages.insert(storages.end(), given.calls[call].storages.begin(),
                  given.calls[call].storages.end());
  return storages;
}

Json encode_storages(const std::vector<Buffer>& storages, std::vector<Buffer>& blobs,
                     const std::vector<Buffer>& given = {}) {
  constexpr size_t least_bytes_left_out = 4096;
  Json json = Json::array();
  for (size_t i = 0; i < storages.size(); ++i) {
    if (i < given.size() && given[i].size() >= least_bytes_left_out && storages[i] == given[i]) {
      json.push_back(nullptr);
      continue;
    }
    json.push_back(blobs.size());
    blobs.push_back(storages[i]);
  }
  return json;
}

std::vector<Buffer> decode_storages(const Json& list, std::vector<Buffer>& blobs,
                                    const std::vector<Buffer>& given = {}) {
  std::vector<Buffer> storages;
  for (const Json& json : list) {
    if (json.is_null() && storages.size() < given.size()) {
      storages.push_back(given[storages.size()]);
      continue;
    }
    const auto index = static_cast<size_t>(decode_count(json));
    if (index >= blobs.size()) throw ProtocolError("a storage names a blob that is not there");
    storages.push_back(std::move(blobs[index]));
  }
  return storages;
}

Json encode_frame(const Frame& frame, std::vector<Buffer>& blobs) {
  Json json;
  json["storages"] = encode_storages(frame.storages, blobs);
  json["values"] = encode_values(frame.values);
  return json;
}

Frame decode_frame(const Json& json, std::vector<Buffer>& blobs) {
  Frame frame{decode_storages(json.at("storages"), blobs), {}};
  frame.values = decode_values(json.at("values"), frame.storages);
  return frame;
}

Json encode_results(const std::vector<CallResult>& results, std::vector<Buffer>& blobs,
                    const Inputs& given) {
  Json list = Json::array();
  for (const CallResult& result : results) {
    Json& json = list.emplace_back();
    json["storages"] =
        encode_storages(result.storages, blobs, storages_given(given, list.size() - 1));
    json["inputs"] = encode_values(result.inputs);
    json["outputs"] = encode_values(result.outputs);
    json["gradients"] = encode_values(result.gradients);
  }
  return list;
}

std::vector<CallResult> decode_results(const Json& outcome, const char* key,
                                       std::vector<Buffer>& blobs, const Inputs& given) {
  std::vector<CallResult> results;
  if (!outcome.contains(key)) return results;
  for (const Json& json : outcome[key]) {
    CallResult& result = results.emplace_back();
    result.storages =
        decode_storages(json.at("storages"), blobs, storages_given(given, results.size() - 1));
    result.inputs = decode_values(json.at("inputs"), result.storages);
    result.outputs = decode_values(json.at("outputs"), result.storages);
    if (json.contains("gradients")) {
      result.gradients = decode_values(json["gradients"], result.storages);
    }
  }
  return results;
}

}  // namespace

Json encode_test(const Test& test, std::vector<Buffer>& blobs, GraphForm form) {
  Json json;
  if (form == GraphForm::Structure) json["structure"] = structure_of(test.graph);
  json["graph"] = print_graph(without_annotations(test.graph));
  json["parameters"] = encode_frame(test.inputs.parameters, blobs);
  Json& calls = json["calls"] = Json::array();
  for (const Frame& call : test.inputs.calls) calls.push_back(encode_frame(call, blobs));
  if (!test.inputs.computed.empty()) json["computed"] = test.inputs.computed;
  if (!test.inputs.cotangents.values.empty())
    json["cotangents"] = encode_frame(test.inputs.cotangents, blobs);
  return json;
}

Test decode_test(const Json& json, std::vector<Buffer>& blobs) {
  return decoding([&] {
    Test test{parse_graph(json.at("graph").get_ref<const std::string&>()), {}};
    test.inputs.parameters = decode_frame(json.at("parameters"), blobs);
    for (const Json& call : json.at("calls"))
      test.inputs.calls.push_back(decode_frame(call, blobs));
    test.inputs.computed = json.value("computed", test.inputs.computed);
    if (json.contains("cotangents"))
      test.inputs.cotangents = decode_frame(json["cotangents"], blobs);
    return test;
  });
}

Message request_about(const char* name, const Test& test, GraphForm form) {
  Message message;
  message.header["request"] = name;
  message.header["test"] = encode_test(test, message.blobs, form);
  return message;
}

Json encode_outcome(const Outcome& outcome, std::vector<Buffer>& blobs, const Inputs& given) {
  Json json;
  json["status"] = status_names[static_cast<size_t>(outcome.status)];
  if (!outcome.message.empty()) json["message"] = outcome.message;
  if (!outcome.log.empty()) json["log"] = outcome.log;
  if (!outcome.notes.empty()) json["notes"] = outcome.notes;
  if (outcome.promises != Promises()) json.update(encode_promises(outcome.promises));
  if (outcome.has_eager_draws) json["eager_draws"] = true;
  json["calls"] = encode_results(outcome.calls, blobs, given);
  if (!outcome.own_eager.empty())
    json["own_eager"] = encode_results(outcome.own_eager, blobs, given);
  return json;
}

Json encode_surveys(const std::vector<Survey>& surveys) {
  Json list = Json::array();
  for (const Survey& survey : surveys) {
    Json values = Json::object();
    for (const auto& [name, value] : survey.values) values[name] = encode_value(value);
    list.push_back(
        {{"values", values}, {"differentiable", survey.differentiable}, {"writes", survey.writes}});
  }
  return list;
}

std::vector<Survey> decode_surveys(const Json& json) {
  std::vector<Survey> surveys;
  for (const Json& one : json) {
    Survey& survey = surveys.emplace_back(Survey{{}, one.at("differentiable"), one.at("writes")});
    for (const auto& [name, value] : one.at("values").items()) {
      survey.values[name] =
          !value.contains("dtype")
              ? decode_values(Json::array({value}), {}).front()
              : TensorView{*dtype_named(value["dtype"].get<std::string>()), value["shape"],
                           value["strides"], value["offset"], value["storage"]};
    }
  }
  return surveys;
}

Json encode_promises(Promises promises) {
  return {{"strides", promises.strides},
          {"aliasing", promises.aliasing},
          {"mutation", promises.mutation},
          {"accuracy", promises.accuracy},
          {"wrapping", promises.wrapping}};
}

Promises decode_promises(const Json& json) {
  return {json.value("strides", true), json.value("aliasing", true), json.value("mutation", true),
          json.value("accuracy", true), json.value("wrapping", false)};
}

Outcome decode_outcome(const Json& json, std::vector<Buffer>& blobs, const Inputs& given) {
  return decoding([&] {
    const auto status = std::ranges::find(status_names, json.at("status").get<std::string>());
    if (status == status_names.end()) throw ProtocolError("an outcome has an unknown status");
    Outcome outcome;
    outcome.status = static_cast<Outcome::Status>(status - status_names.begin());
    outcome.message = json.value("message", "");
    outcome.log = json.value("log", "");
    outcome.notes = json.value("notes", outcome.notes);
    outcome.promises = decode_promises(json);
    outcome.has_eager_draws = json.value("eager_draws", false);
    outcome.calls = decode_results(json, "calls", blobs, given);
    outcome.own_eager = decode_results(json, "own_eager", blobs, given);
    return outcome;
  });
}

}  // namespace strain
