#pragma once

#include <edgefuse/datasets/formats/array.h>

namespace edgefuse::detail {

/// Decodes the `size` bytes of an .npy file, of format 1, 2 or 3.
Tensor decode_npy(uint64_t size, const ReadBytes& read);

}  // namespace edgefuse::detail
