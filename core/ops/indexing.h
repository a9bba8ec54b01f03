#pragma once

#include <optional>
#include <vector>

#include <edgefuse/core/graph/membership.h>
#include <edgefuse/core/ops.h>

namespace edgefuse {

/// The positions at which a bool vector is true, as int64. In a compiled function only the device
/// learns how many.
Tensor mask_to_index(const Tensor& mask);

/// out[i][j] = x[i][index[i][j]] for `dim` 1, and likewise for others. `index` has as many
/// dimensions as x.
Tensor gather(const Tensor& x, int64_t dim, const Tensor& index);

/// A copy of x with x[indices...] = values, or with `accumulate`, += values. The indices are
/// vectors for the first dimensions, or one mask of rows. Of two values for one place, the last
/// wins.
Tensor index_put(const Tensor& x, const std::vector<Tensor>& indices, const Operand& values,
                 bool accumulate = false);

struct DenseBatch {
  Tensor x;     ///< [graphs, max_num_nodes, ...]
  Tensor mask;  ///< [graphs, max_num_nodes]: true for a node.
};
/// Each graph's nodes, in their order, and then `fill_value`. Nodes past `max_num_nodes` are left
/// out. Without that number it reads the largest graph's, and cannot be compiled.
DenseBatch to_dense_batch(const Tensor& x, const Membership& batch = {}, double fill_value = 0,
                          std::optional<int64_t> max_num_nodes = {});

}  // namespace edgefuse
