#pragma once

#include <span>
#include <vector>

#include <edgefuse/core/tensor.h>

namespace edgefuse::detail {

/// What a tensor held once, to tell exactly whether anyone has written to it since.
class KnownContents {
 public:
  explicit KnownContents(const Tensor& tensor);

  const Tensor& tensor() const { return tensor_; }
  /// Of tensors on one device. It waits for a GPU, once for all.
  static bool any_has_changed(std::span<const KnownContents> all);

 private:
  struct Word {
    uint32_t place, bits;
  };

  bool list_non_zeros();
  bool non_zeros_have_changed() const;

  Tensor tensor_;
  // One of these two. With the second, a check of sparse features reads half as much.
  Tensor copy_;
  std::vector<std::vector<Word>> non_zeros_;  ///< For each chunk.
};

}  // namespace edgefuse::detail
