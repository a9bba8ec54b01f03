#pragma once

#include <vector>

#include <edgefuse/datasets/tables/columns.h>

namespace edgefuse::detail {

/// Whether its cells are lists of numbers, such as "[0.5, 1]" or "1 0 0". `decimal` is the user's
/// mark, or 0. Throws if nothing decides whether "3,5" is one number or two.
bool holds_vectors(const Columns& columns, int column, char decimal);

/// The values of each element, with NaN for missing ones. Throws for a cell that is no such list or
/// has another length than the first, adding `advice`. The result is empty if all cells are.
std::vector<std::vector<double>> read_vectors(const Table& table, int column,
                                              std::string_view advice = "");

}  // namespace edgefuse::detail
