// Finds a kernel's source line from the addresses of a stack trace.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace strain::compiler::cuda {

/// The line of the function `kernel` that one of `return_addresses` goes back to, if any does.
/// `object` is from compile_for_simulation, and its kernel was loaded at `start`.
std::optional<int> calling_line(std::string_view object, std::string_view kernel, uintptr_t start,
                                std::span<const uintptr_t> return_addresses);

}  // namespace strain::compiler::cuda
