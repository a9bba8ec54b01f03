#pragma once

#include <edgefuse/train/checkpoint/checkpoint.h>
#include <edgefuse/train/fit.h>

namespace edgefuse::detail {

/// Of all that training and validation read.
std::string checksum_of(const Dataset& data);

/// Where each of the optimiser's tensors is among the model's parameters. Throws for any other,
/// which would be missing from the best weights and from the checkpoint.
std::vector<int64_t> places_in(const Module& model, const Optimizer& optimizer);

/// A checkpoint with all that stays the same throughout one fit().
Checkpoint describe_run(const Module& model, const Optimizer& optimizer, const Dataset& data,
                        const FitOptions& options, Select select);

/// Throws, naming what differs, unless `run` would go on as `saved` would have.
void check_resumable(const Checkpoint& saved, const Checkpoint& run);

}  // namespace edgefuse::detail
