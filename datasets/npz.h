#pragma once

#include <filesystem>

#include <edgefuse/datasets/dataset.h>

namespace edgefuse {

/// Reads a graph saved by numpy.savez or savez_compressed: `x` [nodes, features], `edge_index`
/// [2, edges], and optionally `y`, `train_mask`, `val_mask` and `test_mask`, each [nodes].
Dataset read_npz(const std::filesystem::path& path);

}  // namespace edgefuse
