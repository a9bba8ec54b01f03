#pragma once

#include <edgefuse/datasets/load_options.h>
#include <edgefuse/datasets/tables/columns.h>

namespace edgefuse::detail {

/// Empties the cells of a column of labels that mean "no label". Throws for a value such as -1 or
/// "unknown", which may be a label too, unless the user or a model has said which it is.
void clear_unlabelled(Columns& columns, int column, const LoadOptions& options);

}  // namespace edgefuse::detail
