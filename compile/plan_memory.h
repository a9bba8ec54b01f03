#pragma once

#include <edgefuse/compile/program.h>

namespace edgefuse::detail {

/// Places temporary buffers in one arena, where those that are never alive together may overlap.
/// Then finds what each step must wait for, given that overlap.
void plan_memory(Program& program);

}  // namespace edgefuse::detail
