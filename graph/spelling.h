// What a user may have meant by a name.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/dtype.h"

namespace strain {

/// By its name after `torch.`, such as "float32" or "long".
std::optional<DType> torch_dtype_named(std::string_view name);

/// "; did you mean 'a' or 'b'?" with the closest of `known`, or nothing if none is close.
std::string suggestion_for(std::string_view name, const std::vector<std::string>& known);

}  // namespace strain
