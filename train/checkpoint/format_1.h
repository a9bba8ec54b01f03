#pragma once

// What it takes to open checkpoints of format 1, and to finish their runs as they began.

#include <edgefuse/datasets/dataset.h>
#include <edgefuse/train/checkpoint/checkpoint.h>

namespace edgefuse::detail {

/// Spells out, as settings, the rules that format 1 took for granted.
void migrate_from_format_1(Checkpoint& saved);

/// The setting that marks such a run, through all its later saves.
inline constexpr const char* kBegunInFormat1 = "begun_in_format_1";

/// Gives the model that format's input dropout, and returns the data with that format's unlinked
/// pairs. The caller's program has not changed, but the defaults that built both have.
Dataset as_in_format_1(const Checkpoint& saved, Module& model, const Dataset& data);

}  // namespace edgefuse::detail
