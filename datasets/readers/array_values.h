#pragma once

// What a data set's parts must be like, whichever file they come from.

#include <optional>

#include <edgefuse/datasets/dataset.h>
#include <edgefuse/datasets/formats/npy.h>

namespace edgefuse::detail {

/// From [nodes, features] or [nodes].
Tensor as_features(const Tensor& array);
/// From [edges, features] or [edges].
Tensor as_edge_features(const Tensor& array, int64_t edges);
Tensor as_edge_weights(const Tensor& array, int64_t edges);
/// From [2, edges] or [edges, 2].
Graph as_graph(Tensor array, int64_t nodes);

/// Labels in the form of Dataset::y. Sets the task of `data`, and for text its class names.
Tensor as_labels(const Array& array, int64_t rows, std::optional<Task> task, Dataset& data);
/// From a mask over the rows of data.labels(). If there are labels, it may select only rows that
/// have one.
Tensor as_split(const Tensor& array, const Dataset& data);

}  // namespace edgefuse::detail
