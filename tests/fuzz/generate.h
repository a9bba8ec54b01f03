#pragma once

#include "fuzz/program.h"

namespace edgefuse::fuzz {

/// One or two layers of message passing on a random graph. It is well typed and well posed, and
/// depends on nothing but the seed.
Program random_program(uint64_t seed);

}  // namespace edgefuse::fuzz
