#pragma once

namespace strain::native {

/// AddressSanitizer's defaults in every program that runs our compiler. A small quarantine keeps
/// memory flat, and still outlasts a call. Recording where each block was allocated would slow LLVM
/// down. Leaks are looked for after each test, and not at exit.
inline constexpr const char* sanitizer_options =
    "quarantine_size_mb=1:thread_local_quarantine_size_kb=64:malloc_context_size=0:"
    "max_malloc_fill_size=0:detect_leaks=0:allocator_may_return_null=1:handle_abort=1:"
    "handle_sigill=1";

}  // namespace strain::native
