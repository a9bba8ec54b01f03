#pragma once

#include <filesystem>
#include <string>

#include <edgefuse/datasets/dataset.h>

namespace edgefuse {

/// Loads a Planetoid set by name, citation_graph() by the name "generated", or a file or folder in
/// any format that edgefuse reads. Names may have any letter case.
Dataset load_dataset(const std::string& name_or_path, const LoadOptions& options = {});

/// Loads a graph from two files, each a table, an .npy array or a sparse matrix. With no file of
/// `nodes`, they are those that the edges name.
Dataset load_graph(const std::filesystem::path& nodes, const std::filesystem::path& edges,
                   const LoadOptions& options = {});

/// [2, pairs] of the nodes of `data`, from a table that names them as its edges do.
Tensor load_pairs(const std::filesystem::path& table, const Dataset& data);

namespace detail {

/// Throws if a labelled row is in two splits, or twice in one. All three must be defined.
void check_splits_apart(const Dataset& data, bool only_warns = false);

}  // namespace detail
}  // namespace edgefuse
