#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include <edgefuse/core/tensor.h>
#include <edgefuse/datasets/formats/pickle.h>

namespace edgefuse::detail {

/// Throws unless a dense matrix of this size is within the limit of 2^28 elements. A few bytes of
/// a sparse format can declare any size.
void check_dense_size(int64_t rows, int64_t columns);

/// What a pickle of NumPy's and SciPy's arrays may name.
std::span<const PickleClass> numpy_pickle_classes();
/// A NumPy array or a list of integers, in a pickle that was read with those classes.
Tensor pickled_array(const PickleValue& value);

/// A pickled NumPy matrix or SciPy CSR matrix, as a dense float32 tensor.
Tensor unpickle_matrix(std::string_view bytes);

/// An entry of a dict from nodes to their neighbours.
struct Neighbours {
  int64_t node;
  std::vector<int64_t> others;
};

/// A pickled dict or defaultdict from integers to lists of integers.
std::vector<Neighbours> unpickle_neighbours(std::string_view bytes);

}  // namespace edgefuse::detail
