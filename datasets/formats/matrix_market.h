#pragma once

#include <string_view>

#include <edgefuse/datasets/formats/sparse_matrix.h>

namespace edgefuse::detail {

bool is_matrix_market(std::string_view text);

/// In coordinate or array form; real, integer or pattern; general, symmetric or skew-symmetric.
SparseMatrix parse_matrix_market(std::string_view text);

}  // namespace edgefuse::detail
