#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include <edgefuse/datasets/dataset.h>

namespace edgefuse {

struct LoadOptions {
  /// Where to look for named data sets. If empty, EDGEFUSE_DATA.
  std::filesystem::path data_dir;
  /// Scales each row of features to sum to 1. If unset, on for names and off for files.
  std::optional<bool> normalize_features;
  /// Adds the reverse of each edge that lacks one.
  bool undirected = false;
};

/// Loads a Planetoid set by name, citation_graph() by the name "generated", or an .npz file by its
/// path. Names may have any letter case.
Dataset load_dataset(const std::string& name_or_path, const LoadOptions& options = {});

}  // namespace edgefuse
