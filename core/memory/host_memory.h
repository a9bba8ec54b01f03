#pragma once

#include <filesystem>

#include <edgefuse/core/tensor_impl.h>

// Tensors that take up neither the heap nor the GPU's memory.
namespace edgefuse::detail {

/// A tensor of the GPU whose memory is the host's, pinned. Kernels reach it over the bus.
Tensor allocate_pinned(const Shape& shape, DType dtype);

/// The elements at `offset` bytes into a file, read-only. The system reads them when they are
/// touched, and may drop them again.
Tensor map_file(const std::filesystem::path& path, int64_t offset, const Shape& shape, DType dtype);

/// Uninitialised, and in the same kind of memory as `other`. For a mapped tensor, that is a
/// temporary file with no name.
Tensor allocate_beside(const Tensor& other, const Shape& shape);

/// How many more bytes the system and this process's control group would give, swap included.
int64_t available_host_bytes();

}  // namespace edgefuse::detail
