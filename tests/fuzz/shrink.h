#pragma once

#include <functional>

#include "fuzz/program.h"

namespace edgefuse::fuzz {

/// Drops ops, nodes, edges and widths, and simplifies the form, for as long as the program stays
/// well posed and still `fails`.
Program shrink(Program program, const std::function<bool(const Program&)>& fails);

}  // namespace edgefuse::fuzz
