#pragma once

#include <string>

#include <edgefuse/compile/loop/tile.h>

namespace edgefuse::detail {

/// A line for each live instruction, with the axes that it depends on, and then the stores.
std::string to_text(const loop::Body& body);
std::string to_text(const loop::Tile& tile);

}  // namespace edgefuse::detail
