#pragma once

#include <edgefuse/core/kernels/graph_building.h>

// The host's kernels that build graphs. The first two allocate nothing, as a predictor needs.
namespace edgefuse::detail {

void cpu_edit_loops(const LoopArgs& args);
void cpu_build_csr(const CsrArgs& args);
void cpu_rank_rows(const int32_t* row_pointers, int32_t rows, int32_t* ranking);
void cpu_plan_walks(const WalkArgs& args);

}  // namespace edgefuse::detail
