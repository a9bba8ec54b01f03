#pragma once

#include <optional>

#include <edgefuse/core/module/module.h>

namespace edgefuse {

struct EmbeddingOptions {
  /// A row that begins as zeros, and takes no gradient.
  std::optional<int64_t> padding_idx;
  /// A step then updates only the rows that it read, in time that does not grow with the table. A
  /// compiled function must call zero_grad(), backward() and step() itself.
  bool sparse = false;
};

/// A learned row for each integer in [0, num_embeddings). The result has one more dimension.
class Embedding : public Module {
 public:
  Embedding(int64_t num_embeddings, int64_t embedding_dim, const EmbeddingOptions& options = {});

  Tensor forward(const Tensor& index) override;
  /// [num_embeddings, embedding_dim], first drawn from the standard normal.
  const Tensor& weight() const { return weight_; }

 private:
  std::optional<int64_t> padding_;
  bool sparse_;
  Tensor weight_;
};

}  // namespace edgefuse
