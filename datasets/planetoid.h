#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <edgefuse/datasets/dataset.h>

namespace edgefuse {

/// The part of LoadOptions that finding and reading such a set needs.
struct PlanetoidOptions {
  /// Holds planetoid/ind.NAME.*, those files directly, or PyG's Name/raw/. If empty, EDGEFUSE_DATA.
  std::filesystem::path data_dir;
  /// Scales each row of features to sum to 1, as the papers do.
  bool normalize_features = true;
  /// Gives up a download within seconds, for a program that has other data to fall back on.
  bool fail_fast = false;
};

/// A citation graph of Yang, Cohen and Salakhutdinov (2016) with its public split, as PyG reads it.
/// `name`, in any letter case, is one of planetoid_names(), which are downloaded if need be, or
/// that of any other set of ind.NAME.* files in the data folder.
Dataset planetoid(std::string_view name, const PlanetoidOptions& options = {});

/// Whether all the files of `name` are on this machine, so that planetoid() needs no network.
bool planetoid_is_local(std::string_view name, const PlanetoidOptions& options = {});

/// Fetches the files of `name` into the cache, unless they are local. Returns their folder.
std::filesystem::path download_planetoid(std::string_view name,
                                         const PlanetoidOptions& options = {});

/// The sets that can be downloaded: cora, citeseer and pubmed.
std::vector<std::string> planetoid_names();

}  // namespace edgefuse
