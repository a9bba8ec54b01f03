#pragma once

#include <string>

#include <edgefuse/compile/loop/loop_ir.h>

namespace edgefuse::detail {

/// A line for each live instruction, with the axes that it depends on, and then the stores.
std::string to_text(const loop::Body& body);

}  // namespace edgefuse::detail
