#pragma once

#include <edgefuse/datasets/dataset.h>
#include <edgefuse/datasets/tables/columns.h>

namespace edgefuse::detail {

inline const std::vector<std::string_view> kIdNames{"id", "nodeid", "node", "vertexid", "vertex"};
inline const std::vector<std::string_view> kLabelNames{"label", "class", "labels", "target", "y"};

/// Sets y, task and class_names from these columns.
void read_labels(Columns& columns, const std::vector<int>& which, const LoadOptions& options,
                 Dataset& data);

/// Whether a column holds a name for each node, as Gephi's Label does, or is empty.
bool holds_display_names(const Columns& columns, int column);

}  // namespace edgefuse::detail
