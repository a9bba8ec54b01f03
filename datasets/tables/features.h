#pragma once

#include <edgefuse/core/tensor.h>
#include <edgefuse/datasets/load_options.h>
#include <edgefuse/datasets/tables/columns.h>

namespace edgefuse::detail {

/// The columns that `chosen` names; or if it is empty, all that are free and not ignored.
std::vector<int> feature_columns(const Columns& columns, const std::vector<std::string>& chosen,
                                 const LoadOptions& options);

/// Decides how to encode each. Ids and text that hardly repeats are left out, with a note, unless
/// they were asked for by name.
std::vector<ColumnEncoding> fit_encodings(Columns& columns, const std::vector<int>& which,
                                          bool by_name, const LoadOptions& options);

/// [rows, features], or undefined for no encodings.
Tensor encode(const Columns& columns, const std::vector<ColumnEncoding>& encodings,
              const LoadOptions& options);

/// [1, features] for a row whose cells are all empty.
Tensor encode_empty_row(const std::vector<ColumnEncoding>& encodings);

/// How many features it gives.
inline int64_t width_of(const ColumnEncoding& encoding) {
  return encoding.categories.empty() ? 1 : std::ssize(encoding.categories);
}

/// The roles of all the columns, but for those that are only features. Any that is still free and
/// has no encoding is left out.
std::vector<ColumnRole> settle_roles(Columns& columns, const std::vector<ColumnEncoding>& encodings,
                                     const LoadOptions& options);

}  // namespace edgefuse::detail
