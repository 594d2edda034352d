#include "graph/safetensors.h"

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>
#include <utility>

namespace strain {

Recordings parse_safetensors(std::string_view content) {
  uint64_t header_size = 0;
  if (content.size() < sizeof header_size) throw InputError("it is not a safetensors file");
  std::memcpy(&header_size, content.data(), sizeof header_size);
  content.remove_prefix(sizeof header_size);
  if (header_size > content.size()) throw InputError("it is not a whole safetensors file");
  const std::string_view data = content.substr(header_size);

  Recordings recordings;
  try {
    const auto header = nlohmann::json::parse(content.substr(0, header_size));
    for (const auto& [key, entry] : header.items()) {
      if (key == "__metadata__") continue;
      const auto name = entry.at("dtype").get<std::string>();
      const auto* dtype = std::ranges::find_if(
          all_dtypes, [&](DType one) { return row_of(one).in_safetensors == name; });
      if (dtype == all_dtypes.end()) continue;
      const auto [begin, end] = entry.at("data_offsets").get<std::pair<uint64_t, uint64_t>>();
      if (begin > end || end > data.size()) throw InputError("'" + key + "' lies outside the file");
      const auto* bytes = reinterpret_cast<const std::byte*>(data.data());
      recordings[key] = std::make_shared<Recording>(
          Recording{*dtype, entry.at("shape").get<Shape>(), Bytes(bytes + begin, bytes + end)});
    }
  } catch (const nlohmann::json::exception& error) {
    throw InputError(std::string("its safetensors header is damaged: ") + error.what());
  }
  return recordings;
}

std::string print_safetensors(const Recordings& recordings) {
  auto header = nlohmann::json::object();
  size_t end = 0;
  for (const auto& [key, recording] : recordings) {
    const size_t begin = std::exchange(end, end + recording->bytes.size());
    header[key] = {{"dtype", row_of(recording->dtype).in_safetensors},
                   {"shape", recording->shape},
                   {"data_offsets", {begin, end}}};
  }
  std::string text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');
  const uint64_t size = text.size();
  text.insert(0, reinterpret_cast<const char*>(&size), sizeof size);
  text.reserve(text.size() + end);
  for (const auto& [key, recording] : recordings)
    text.append(reinterpret_cast<const char*>(recording->bytes.data()), recording->bytes.size());
  return text;
}

}  // namespace strain
