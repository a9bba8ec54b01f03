#pragma once

// The unlinked pairs of a link task.

#include <array>

#include <edgefuse/datasets/dataset.h>
#include <edgefuse/sampling/negative_sampler.h>

namespace edgefuse::detail {

/// Pairs for training, validation and testing.
using PairsBySplit = std::array<Tensor, 3>;

/// As many as `linked` has, if the graph leaves enough. None that is held out is there twice.
PairsBySplit unlinked_pairs(const NegativeSampler& sampler, const PairsBySplit& linked);

/// Sets the task's pairs, labels and splits.
void set_pairs(Dataset& task, const PairsBySplit& linked, const PairsBySplit& unlinked);

/// The pairs among these rows of a link task that have the label, which is 1 or 0.
Tensor pairs_labelled(const Dataset& task, const Tensor& rows, int label);

/// For the epochs of a link task. It draws no held-out pair, linked or not: to leave out only one
/// kind would teach the model which is which.
NegativeSampler training_negatives(const Dataset& task);

/// The task with the unlinked pairs that a checkpoint of format 1 was validated on.
Dataset with_format_1_pairs(Dataset task);

}  // namespace edgefuse::detail
