#pragma once

// What a data set's parts must be like, whichever file they come from.

#include <optional>

#include <edgefuse/datasets/dataset.h>
#include <edgefuse/datasets/formats/npy.h>

namespace edgefuse::detail {

/// Throws unless `shape` is [rows] or [rows, 1].
void check_one_for_each(const Shape& shape, int64_t rows, const char* row_name);

/// From [nodes, features] or [nodes].
Tensor as_features(const Tensor& array);
/// From [edges, features] or [edges].
Tensor as_edge_features(const Tensor& array, int64_t edges);
Tensor as_edge_weights(const Tensor& array, int64_t edges);
/// From [2, edges] or [edges, 2].
Graph as_graph(Tensor array, int64_t nodes);

/// Labels in the form of Dataset::y, by the `version` and `columns.unlabelled` of
/// data.preprocessing. Sets the task of `data`, and its class names unless they count from 0.
Tensor as_labels(const Array& array, int64_t rows, std::optional<Task> task, Dataset& data);
/// From a mask over the rows of data.labels(), less the rows that have no label. To select a row
/// whose label was written as a negative number suggests that this is a class, so it is refused
/// unless the user has said which it is.
Tensor as_split(const Tensor& array, const Dataset& data, const Tensor& labels_as_written = {});

}  // namespace edgefuse::detail
