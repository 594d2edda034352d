// One tensor against what eager PyTorch gave, within what honest rounding allows.
#pragma once

#include <istream>

#include "gpu.h"

/// `line` has the tensor's name, dtype, storage and offset, then a size and a stride for each
/// dimension. `data` has eager's elements, then a center and a tolerance for each. Throws Failure.
void check_expectation(std::istream& line, std::istream& data, const std::vector<Bytes>& storages);

/// Throws Failure when `data` ends first.
Bytes read_bytes(std::istream& data, size_t count);
