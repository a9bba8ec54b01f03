#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <edgefuse/core/io/array.h>

namespace edgefuse::detail {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// Numbers, or else a list of texts.
struct Array {
  Tensor tensor;
  std::vector<std::string> texts;

  /// Throws if it holds text.
  const Tensor& numbers() const;
};

/// Decodes the `size` bytes of an .npy file, of format 1, 2 or 3.
Array decode_npy(uint64_t size, const ReadBytes& read);

/// Errors leave it to the caller to name the file.
Array read_npy(const std::filesystem::path& path);

/// As float32, in format 1.
std::string encode_npy(const Tensor& tensor);

}  // namespace edgefuse::detail
