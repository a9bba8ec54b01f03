#pragma once

#include <edgefuse/compile/program/program.h>

namespace edgefuse::detail {

/// The program with each buffer at capacity. Temporary ones are placed in one arena, where those
/// that are never alive together may overlap. That also settles which kernels start early.
Program plan_memory(Program program, const std::vector<int64_t>& capacities);

}  // namespace edgefuse::detail
