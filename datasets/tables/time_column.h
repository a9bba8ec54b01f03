#pragma once

#include <edgefuse/datasets/tables/graph_tables.h>

namespace edgefuse::detail {

/// The column that the options name, or that a model's table had among its `roles`. With `guesses`,
/// any that holds dates will do.
std::optional<int> claim_time(Columns& columns, const LoadOptions& options,
                              std::vector<ColumnRole> Encoding::* roles, bool guesses = false);

/// Float64: numbers as they are, and dates as days since 1970. Undefined without a column.
Tensor read_times(const Columns& columns, std::optional<int> column, GraphDraft& draft);

/// Keeps the rows after the training share, of those with any `labels`, from deciding how columns
/// are scaled.
void fit_to_early_rows(Columns& columns, const Tensor& times, const Tensor& labels,
                       const LoadOptions& options);

/// Throws if GraphDraft::time_columns has both kinds.
void check_times_compare(const std::map<bool, std::string>& time_columns);

}  // namespace edgefuse::detail
