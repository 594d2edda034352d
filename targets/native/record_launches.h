// What the CUDA back end would have a device do, written down for `export --as cuda`.
#pragma once

#include "compiler/options.h"
#include "process/codec.h"

namespace strain::native {

/// The reply to the request `launches` (docs/reference/protocol.md). No kernel runs, so a test that
/// would crash can be recorded too.
Message record_launches(const Test& test, compiler::Options options);

}  // namespace strain::native
