#pragma once

#include <filesystem>

#include <edgefuse/core/tensor.h>

namespace edgefuse::detail {

/// A text file of plain numbers and no header, as [rows, columns] of Int64 or Float32. Among
/// floats, an empty cell is NaN, unless it ends every row. Errors name the file.
Tensor read_number_table(const std::filesystem::path& path, DType dtype);

}  // namespace edgefuse::detail
