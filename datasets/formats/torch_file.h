#pragma once

#include <filesystem>

#include <edgefuse/core/tensor.h>

namespace edgefuse::detail {

/// The list, NumPy array or tensor of integers that torch.save wrote, as a vector of int64. With a
/// `key`, the file holds a dict of those. Nothing in it is run. Errors leave it to the caller to
/// name the file.
Tensor read_torch_indices(const std::filesystem::path& path, const char* key);

}  // namespace edgefuse::detail
