// The safetensors format, in which large tensors lie beside their graph.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "graph/graph.h"

namespace strain {

using Recordings = std::map<std::string, std::shared_ptr<const Recording>>;

/// Entries of dtypes that the language lacks are left out. Throws InputError.
Recordings parse_safetensors(std::string_view content);

std::string print_safetensors(const Recordings& recordings);

}  // namespace strain
