#pragma once

#include <string_view>

#include <edgefuse/compile/loop/loop_ir.h>

namespace edgefuse::detail::loop {

/// Throws, naming the stage that made it, unless the body is well formed: each instruction has the
/// operands and types that its code needs, and each store has a value for exactly its elements.
void verify(const Body& body, const Dataflow& flow, std::string_view stage);

}  // namespace edgefuse::detail::loop
