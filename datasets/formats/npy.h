#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <edgefuse/core/io/array.h>

namespace edgefuse::detail {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// The end of an error about a pickle where arrays should be.
inline constexpr std::string_view kHowToUnpickle =
    "a pickle could run code, so open it with numpy.load(FILE, allow_pickle=True), and save x, "
    "edge_index and y as plain arrays with numpy.savez. A sparse matrix needs toarray() or "
    "scipy.sparse.save_npz, and text needs astype(str)";

/// Numbers, or else a list of texts.
struct Array {
  Tensor tensor;
  std::vector<std::string> texts;
  /// The texts spell integers, of which some do not fit in int64. They can still be ids.
  bool spells_integers = false;

  /// From uint64 values that were read, bit for bit, as int64.
  static Array of_unsigned(const Tensor& bits);

  /// Throws if it holds text.
  const Tensor& numbers() const;
};

/// Decodes the `size` bytes of an .npy file, of format 1, 2 or 3.
Array decode_npy(uint64_t size, const ReadBytes& read);

/// Whether those bytes hold Python objects, which NumPy pickles. Reads only the header.
bool is_pickled_npy(uint64_t size, const ReadBytes& read);

/// Throws if a file that starts so is a pickle.
void refuse_pickle(std::string_view start);

/// Errors leave it to the caller to name the file.
Array read_npy(const std::filesystem::path& path);

/// All that comes before the values, for float32 in format 1.
std::string npy_header(const Shape& shape);
/// With the values.
std::string encode_npy(const Tensor& tensor);

}  // namespace edgefuse::detail
