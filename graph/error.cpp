#include "graph/error.h"

#include <fmt/format.h>

namespace strain {

InputError InputError::in_file(const std::string& file) const {
  if (location_.line == 0) return InputError(fmt::format("{}: {}", file, what()));
  return InputError(fmt::format("{}:{}:{}: {}", file, location_.line, location_.column, what()));
}

}  // namespace strain
