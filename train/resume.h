#pragma once

#include <edgefuse/train/checkpoint.h>
#include <edgefuse/train/fit.h>

namespace edgefuse::detail {

/// A checkpoint with all that stays the same throughout one fit().
Checkpoint describe_run(const Module& model, const Optimizer& optimizer, const Dataset& data,
                        const FitOptions& options);

/// Throws, naming what differs, unless `run` would go on as `saved` would have.
void check_resumable(const Checkpoint& saved, const Checkpoint& run);

}  // namespace edgefuse::detail
