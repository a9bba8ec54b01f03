#pragma once

#include <cstdint>
#include <utility>

#include <edgefuse/datasets/dataset.h>

namespace edgefuse::detail {

/// For labels in the form of Dataset::y, whether each row has any.
Tensor is_labelled(const Tensor& y);

/// "node", "graph" or "pair": what a row of labels() stands for, and how many of those there are.
std::pair<const char*, int64_t> labelled_rows(const Dataset& data);

}  // namespace edgefuse::detail
