#pragma once

#include <edgefuse/compile/program/program.h>

namespace edgefuse::detail {

/// The seconds that one step takes alone. It gets the program's constants, and scratch memory for
/// every other buffer, so it must take no index from those.
double time_step(const Program& program, const Step& step);

}  // namespace edgefuse::detail
