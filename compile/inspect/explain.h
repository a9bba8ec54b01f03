#pragma once

#include <set>

#include <edgefuse/compile/fuse/launches.h>
#include <edgefuse/compile/program/plan_memory.h>
#include <edgefuse/compile/program/program.h>

namespace edgefuse::detail {

/// Notes in a step which ops and modules it serves, and why it is not fused further.
void annotate(Step& step, const Dataflow& flow, const std::vector<bool>& on_edges,
              const Launch& launch);

/// Describes a program launch by launch, at the capacities of a plan.
std::string explain(const Program& program, const MemoryPlan& plan);

}  // namespace edgefuse::detail
