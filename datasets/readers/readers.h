#pragma once

// Each reads one layout as it is, and leaves undefined what that lacks. Errors leave it to the
// caller to name the file or folder that it gave.

#include <filesystem>
#include <optional>
#include <vector>

#include <edgefuse/datasets/dataset.h>
#include <edgefuse/datasets/readers/array_set.h>
#include <edgefuse/datasets/typed_tables.h>

namespace edgefuse::detail {

/// An empty data set that records the options by which arrays are read.
Dataset dataset_read_by(const LoadOptions& options);

/// PyG's names, or those of the Amazon and Coauthor sets. It warns, naming `file`, of the others.
Dataset read_arrays(ArraySet arrays, const std::string& file, const LoadOptions& options);

/// Ours, or any other with such arrays.
Dataset read_hdf5(const std::filesystem::path& path, const LoadOptions& options);

/// A folder of the Open Graph Benchmark, or its raw/. Nothing if it is neither. `given` is the path
/// that the user gave, which is another if the folder was unpacked from it.
std::optional<Dataset> read_ogb(const std::filesystem::path& folder,
                                const std::filesystem::path& given, const LoadOptions& options);
/// The files that it looks for. None for another folder.
std::vector<std::filesystem::path> ogb_files(const std::filesystem::path& folder);

/// A folder of the TU collection, or one that holds it as raw/. Nothing if it is neither.
std::optional<Dataset> read_tu(const std::filesystem::path& folder, const LoadOptions& options);
/// The files that it looks for. None for another folder.
std::vector<std::filesystem::path> tu_files(const std::filesystem::path& folder);

/// A folder in any layout, as it is or in a zip archive. Their errors do name it.
Dataset read_folder(const std::filesystem::path& folder, const LoadOptions& options);
Dataset read_zipped_folder(const std::filesystem::path& path, const LoadOptions& options);
/// The files that read_folder() may read, now or once they exist. None if it is no folder.
std::vector<std::filesystem::path> data_files_in(const std::filesystem::path& folder);

/// A table or an array each. `nodes` may be empty. Its errors do name the file.
Dataset read_nodes_and_edges(const std::filesystem::path& nodes, const std::filesystem::path& edges,
                             const LoadOptions& options);

/// See load_typed_graph(). Its errors do name the file.
Dataset read_typed_tables(const TypedTables& tables, const LoadOptions& options);
/// Throws for an array, or for a format that is not read.
std::string read_table_text(const std::filesystem::path& path);
/// If the data has labels: split by time, or if it has none at random.
Dataset with_usual_split(const Dataset& data, const LoadOptions& options);
/// Resets the options that say what has been done to the data after reading it.
void mark_as_just_read(LoadOptions& done);

/// See load_pairs(). The result is on the CPU, and errors name the file.
Tensor read_pairs(const std::filesystem::path& path, const Dataset& data);

}  // namespace edgefuse::detail
