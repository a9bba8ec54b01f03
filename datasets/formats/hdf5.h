#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <edgefuse/core/module/settings.h>
#include <edgefuse/datasets/formats/npy.h>

namespace edgefuse::detail {

inline constexpr const char* kCheckpointFormat = "edgefuse checkpoint";

/// Whether the file is a checkpoint, and whole.
bool is_checkpoint(const std::filesystem::path& path);

/// All of an HDF5 file, by path: "settings/lr" is an attribute of the group "settings".
struct Hdf5Contents {
  Settings attributes;
  std::map<std::string, Array> arrays;
  /// Why each other array could not be read. That is an error only for whoever needs the array.
  std::map<std::string, std::string> unreadable;
  uint64_t file_size = 0;

  /// Whether the attributes say that edgefuse wrote it.
  bool is_ours() const;

  /// Throws if it is missing.
  const Tensor& numbers(const std::string& path) const;
  /// Throws unless the attributes say that it is a `format`, of a version up to `newest`, and all
  /// its arrays could be read.
  void check_format(const std::string& format, int64_t newest) const;
};

/// Whether it has HDF5's signature: at its start, or after a user block.
bool is_hdf5(const std::filesystem::path& path);

/// The file appears whole or not at all. It is built in memory, so HDF5 never meets a full disk,
/// and ends with a checksum, which other readers pass over and writers drop.
void save_hdf5(const std::filesystem::path& path, const Hdf5Contents& contents);

/// HDF5 can crash on a damaged file, and misses damage to the numbers, so a checksum that the file
/// has is verified first. Errors leave it to the caller to name the file.
/// The arrays named in `to_map` stay on disk, if they lie there as they would in memory.
Hdf5Contents load_hdf5(const std::filesystem::path& path, bool needs_checksum = false,
                       const std::set<std::string>& to_map = {});

}  // namespace edgefuse::detail
