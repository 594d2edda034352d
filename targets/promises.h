// Which graphs a target makes no promise about, and so is never blamed for.
#pragma once

#include <optional>
#include <string>

#include "process/codec.h"
#include "targets/target.h"

namespace strain {

/// The reason that the test is skipped for, if it is.
std::optional<std::string> beyond_promises(const Test& test, const TargetInfo& target);

/// Whether its results depend on the layouts of its operands.
bool reads_layouts(std::string_view op);

}  // namespace strain
