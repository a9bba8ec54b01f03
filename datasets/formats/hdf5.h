#pragma once

#include <map>
#include <string>
#include <string_view>

#include <edgefuse/core/tensor.h>

// These work on a file's bytes in memory. So the HDF5 library never locks a file or meets a full
// disk, and the caller can verify the bytes before it parses them.

namespace edgefuse::detail {

/// The root group of an HDF5 file.
struct Hdf5Contents {
  std::map<std::string, std::string> attributes;
  std::map<std::string, Tensor> arrays;  ///< Of int32, int64, float32 or float64.
};

std::string encode_hdf5(const Hdf5Contents& contents);

/// Reads what encode_hdf5() wrote, onto the CPU.
Hdf5Contents decode_hdf5(std::string_view bytes);

}  // namespace edgefuse::detail
