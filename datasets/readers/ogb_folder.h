#pragma once

// The files of a set in the layout of the Open Graph Benchmark, and what they say of it.

#include <filesystem>
#include <optional>
#include <vector>

#include <edgefuse/datasets/dataset.h>

namespace edgefuse::detail::ogb {

/// A table of raw/; or in the largest sets, an array of an archive there.
struct Part {
  const char* table;
  const char* archive;
  const char* array;
};

inline constexpr Part kNodeCounts{"num-node-list", "data.npz", "num_nodes_list"};
inline constexpr Part kEdgeCounts{"num-edge-list", "data.npz", "num_edges_list"};
inline constexpr Part kEdgeList{"edge", "data.npz", "edge_index"};
inline constexpr Part kNodeFeatures{"node-feat", "data.npz", "node_feat"};
inline constexpr Part kEdgeFeatures{"edge-feat", "data.npz", "edge_feat"};
inline constexpr Part kEdgeWeights{"edge_weight", "data.npz", "edge_weight"};
inline constexpr Part kNodeLabels{"node-label", "node-label.npz", "node_label"};
inline constexpr Part kGraphLabels{"graph-label", "graph-label.npz", "graph_label"};

/// Empty if there is no such file, gzipped or not.
std::filesystem::path csv_file(const std::filesystem::path& stem);

/// A set's folder, from that or its raw/.
class Folder {
 public:
  explicit Folder(const std::filesystem::path& folder);

  const std::filesystem::path& root() const { return root_; }
  const std::filesystem::path& raw() const { return raw_; }
  bool has_several_node_types() const;
  bool is_archived(const Part& part) const;
  std::filesystem::path file(const Part& part) const;
  bool has(const Part& part) const;
  /// Undefined if the set lacks it. See read_number_table() for `rows`.
  Tensor read(const Part& part, DType dtype, std::optional<int64_t> rows = {}) const;
  /// The folders in split/, in alphabetical order.
  std::vector<std::filesystem::path> split_schemes() const;

 private:
  std::filesystem::path root_, raw_;
};

// ogb_conventions.cpp: what OGB's reader and models do with the published sets.

/// Applies them to `data`, which holds the files of `set` as they are. `given` is the path that the
/// user gave for it, which may be that of a zip archive.
void apply_conventions(const Folder& set, const std::filesystem::path& given, Dataset& data);

// ogb.cpp

/// As as_labels(), but fractions mean regression.
Tensor labels_from(const Tensor& array, int64_t rows, std::optional<Task> task, Dataset& data);

// ogb_typed.cpp

/// A set with several types of nodes, as load_typed_graph() would give its tables.
Dataset read_typed(const Folder& set, const LoadOptions& options);

// ogb_split.cpp

/// The files of a scheme that read_split() may read.
std::vector<std::filesystem::path> split_files(const std::filesystem::path& scheme);
/// Sets the splits of `data`, which has labels, from a scheme. See as_split() for the last.
void read_split(const std::filesystem::path& scheme, Dataset& data,
                const Tensor& labels_as_written);

}  // namespace edgefuse::detail::ogb
