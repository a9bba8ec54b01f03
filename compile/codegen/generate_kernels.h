#pragma once

#include <map>

#include <edgefuse/compile/emit/emit.h>
#include <edgefuse/compile/inspect/dump.h>
#include <edgefuse/compile/program/program.h>

namespace edgefuse::detail {

/// Gives each step that has a spec its kernel and its grid. If `fuses_horizontally`, small
/// independent ones become one step.
void generate_kernels(Program& program, std::map<size_t, KernelSpec> specs, bool fuses_horizontally,
                      Dump& dump);

}  // namespace edgefuse::detail
