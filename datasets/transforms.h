#pragma once

#include <array>

#include <edgefuse/core/graph/graph.h>
#include <edgefuse/core/ops/indexing.h>
#include <edgefuse/datasets/dataset.h>

namespace edgefuse {

/// The edges of `graph` in their order, then one reverse for each pair of nodes that is linked in
/// one direction only. An existing reverse edge or a loop is never doubled.
Graph to_undirected(const Graph& graph);

/// The same, with each new edge given the weight and features of the first that it reverses.
/// Degrees that stand in for features count the new edges too.
Dataset to_undirected(Dataset data);

/// Deals the labelled nodes or graphs out anew to training, validation and testing, in these
/// shares; for classification, class by class. The seed fixes the result on any machine.
Dataset random_split(Dataset data, const std::array<double, 3>& shares = {0.6, 0.2, 0.2},
                     uint64_t seed = 0);

/// The same by Dataset::node_time: the earliest nodes are for training. Those of one time stay
/// together, so the shares are met only as nearly as that allows.
Dataset time_split(Dataset data, const std::array<double, 3>& shares = {0.6, 0.2, 0.2});

/// Deals them into equal folds, class by class. Fold `fold` is for testing, the next for
/// validation, and the rest for training.
Dataset fold_split(Dataset data, int64_t folds, int64_t fold, uint64_t seed = 0);

/// Divides each row of a matrix by the sum of its absolute values. A row of zeros stays zero.
Tensor normalize_rows(const Tensor& x);

}  // namespace edgefuse
