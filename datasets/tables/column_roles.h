#pragma once

#include <string>
#include <vector>

#include <edgefuse/datasets/load_options.h>

namespace edgefuse::detail {

/// The lines of a summary that name the role of each column of a table, such as "label: topic".
std::vector<std::string> column_roles(const std::vector<ColumnRole>& roles,
                                      const std::vector<ColumnEncoding>& features);

}  // namespace edgefuse::detail
