#pragma once

#include <vector>

#include <edgefuse/core/tensor.h>

namespace edgefuse::detail {

/// What a tensor held once, to tell exactly whether anyone has written to it since.
class KnownContents {
 public:
  explicit KnownContents(const Tensor& tensor);

  const Tensor& tensor() const { return tensor_; }
  /// It waits for a GPU.
  bool has_changed() const;

 private:
  struct Word {
    uint32_t place, bits;
  };

  bool list_non_zeros();
  bool chunk_has_changed(int64_t chunk) const;

  Tensor tensor_;
  // One of these two. With the second, a check of sparse features reads half as much.
  Tensor copy_;
  std::vector<std::vector<Word>> non_zeros_;  ///< For each chunk.
};

}  // namespace edgefuse::detail
