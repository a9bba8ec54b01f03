#include <edgefuse/core/autograd/sparse_grad.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/primitives/primitives.h>
#include <edgefuse/core/random.h>
#include <edgefuse/layers/checks.h>
#include <edgefuse/layers/embedding.h>

namespace edgefuse {

Embedding::Embedding(int64_t num_embeddings, int64_t embedding_dim, const EmbeddingOptions& options)
    : padding_(options.padding_idx), sparse_(options.sparse) {
  const Tensor rows = randn({detail::at_least(1, num_embeddings, "Embedding: num_embeddings"),
                             detail::at_least(1, embedding_dim, "Embedding: embedding_dim")});
  if (padding_) {
    if (*padding_ < -num_embeddings || *padding_ >= num_embeddings)
      fail("Embedding: padding_idx is {}, but there are {} rows", *padding_, num_embeddings);
    padding_ = (*padding_ + num_embeddings) % num_embeddings;
    rows.select(0, *padding_).assign(zeros({}));
  }
  weight_ = parameter("weight", rows);
  if (sparse_) detail::allow_sparse_grad(weight_);
}

Tensor Embedding::forward(const Tensor& index) {
  if (index.dim() != 1) {
    detail::Dims shape = detail::dims_of(index);
    shape.emplace_back(weight_.size(1));
    return detail::reshaped(forward(index.flatten()), shape);
  }
  const Relation wanted(index, weight_.size(0), "Embedding: the index at position {position}");
  const Tensor rows = sparse_ ? detail::lookup(weight_, wanted) : gather(weight_, wanted);
  return padding_ ? where(eq(index, *padding_).unsqueeze(1), rows.detach(), rows) : rows;
}

}  // namespace edgefuse
