#pragma once

#include <edgefuse/core/tensor.h>
#include <edgefuse/datasets/load_options.h>
#include <edgefuse/datasets/tables/columns.h>

namespace edgefuse::detail {

/// The columns that `chosen` names; or if it is empty, all that are free and not ignored.
std::vector<int> feature_columns(const Columns& columns, const std::vector<std::string>& chosen,
                                 const LoadOptions& options);

/// Decides how to encode each. Text that hardly repeats is left out, with a note, unless it was
/// asked for by name.
std::vector<ColumnEncoding> fit_encodings(const Columns& columns, const std::vector<int>& which,
                                          bool by_name, const LoadOptions& options);

/// [rows, features], or undefined for no encodings.
Tensor encode(const Columns& columns, const std::vector<ColumnEncoding>& encodings);

}  // namespace edgefuse::detail
