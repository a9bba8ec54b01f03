#pragma once

#include <string>
#include <vector>

#include <edgefuse/datasets/dataset.h>

namespace edgefuse::detail {

/// The columns of `data.x` that each decide a label by themselves, as a copy of it does.
std::vector<std::string> columns_that_decide_labels(const Dataset& data,
                                                    const std::vector<ColumnEncoding>& encodings);

}  // namespace edgefuse::detail
