#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <edgefuse/datasets/dataset.h>

namespace edgefuse::detail {

/// The files ind.NAME.PART of one Planetoid set, in one folder.
struct PlanetoidFiles {
  static constexpr std::array<std::string_view, 8> kParts = {"x",    "y",    "tx",    "ty",
                                                             "allx", "ally", "graph", "test.index"};

  std::filesystem::path folder;
  std::string name;

  std::string file_name(std::string_view part) const;
  /// The file on disk may have any letter case.
  std::filesystem::path path(std::string_view part) const;
  /// The names of the files that are not there.
  std::vector<std::string> missing() const;

  /// A text that changes when the contents of any file do.
  std::string fingerprint() const;
  /// The set as PyG reads it, with features as they are stored.
  Dataset read() const;
};

}  // namespace edgefuse::detail
