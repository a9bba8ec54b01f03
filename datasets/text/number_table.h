#pragma once

#include <filesystem>
#include <optional>

#include <edgefuse/core/tensor.h>

namespace edgefuse::detail {

/// A text file of plain numbers and no header, as [rows, columns] of Int64 or Float32. Among
/// floats, an empty cell is NaN, unless it ends every row. Lines with nothing but empty cells are
/// passed over, unless as rows of NaN they make up the `rows` expected. Errors name the file.
Tensor read_number_table(const std::filesystem::path& path, DType dtype,
                         std::optional<int64_t> rows = {});

}  // namespace edgefuse::detail
