#pragma once

#include <set>

#include <edgefuse/compile/fuse/launches.h>
#include <edgefuse/compile/program/program.h>

namespace edgefuse::detail {

/// Notes in a step which ops and modules it serves, and why it is not fused further.
void annotate(Step& step, const Dataflow& flow, const std::set<int64_t>& edge_counts,
              const Launch& launch);

/// Describes a program whose memory has been planned, launch by launch.
std::string explain(const Program& plan);

}  // namespace edgefuse::detail
