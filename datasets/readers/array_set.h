#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>

#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/formats/hdf5.h>
#include <edgefuse/datasets/formats/sparse_matrix.h>

namespace edgefuse::detail {

/// Named arrays, wherever they lie. Errors leave it to the caller to name the file.
class ArraySet {
 public:
  static ArraySet of_npz(const std::filesystem::path& path);
  /// Its .npy files, of which only files_in(path) can be read.
  static ArraySet of_folder(const std::filesystem::path& path);
  /// Where the arrays of a graph would lie in it.
  static std::vector<std::filesystem::path> files_in(const std::filesystem::path& folder);
  /// `contents` must outlive the set.
  static ArraySet of_hdf5(const Hdf5Contents& contents);

  bool has(const std::string& name) const { return readers_.contains(name); }
  /// The size of its file, which bounds what it can really hold.
  uint64_t stored_bytes() const { return stored_bytes_; }
  /// Whether save_dataset() wrote it.
  bool is_saved_dataset() const { return is_saved_dataset_; }

  /// What `interpret` makes of an array. Its errors name the array.
  template <class Interpret>
  auto read(const std::string& name, const Interpret& interpret) {
    const auto& reader = take(name);
    return concerning(fmt::format("array '{}'", name), [&] { return interpret(reader()); });
  }

  /// The matrix that SciPy saved as PREFIXshape, PREFIXdata and so on: CSR, CSC or COO.
  SparseMatrix read_sparse(const std::string& prefix);

  /// The names of all that has not been read.
  std::vector<std::string> unread() const;

 private:
  const std::function<Array()>& take(const std::string& name);

  std::map<std::string, std::function<Array()>> readers_;
  std::vector<std::string> unread_;
  std::vector<std::string> pickled_;  ///< The arrays of Python objects.
  uint64_t stored_bytes_ = UINT64_MAX;
  bool is_saved_dataset_ = false;
};

}  // namespace edgefuse::detail
