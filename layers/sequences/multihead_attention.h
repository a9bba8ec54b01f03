#pragma once

#include <array>

#include <edgefuse/layers/linear.h>

namespace edgefuse {

struct MultiheadAttentionOptions {
  /// On the attention weights.
  double dropout = 0;
  bool bias = true;
  /// The widths of keys and values, or 0 for that of the queries.
  int64_t kdim = 0, vdim = 0;
  /// Sequences are [batch, length, features] and not [length, batch, features].
  bool batch_first = false;
  /// Takes some queries at a time, and computes their weights again in the backward pass, so that
  /// no tensor of queries × keys is ever held. Dropout then draws other masks.
  bool low_memory = false;
};

/// In a mask of bools, true forbids; one of numbers is added to the scores. A query that may attend
/// to nothing takes no value.
struct AttendOptions {
  /// [batch, keys].
  Tensor key_padding_mask;
  /// [queries, keys], or [batch · heads, queries, keys].
  Tensor attn_mask;
  /// Forbids the keys after a query's own position.
  bool is_causal = false;
  /// Fills Output::weights: with the mean of the heads, if `average_attn_weights`.
  bool need_weights = false;
  bool average_attn_weights = true;
};

/// The attention of Vaswani et al. (2017), with PyTorch's meaning. For heads h of d channels:
///
///     out = W_out ‖_h softmax(Q_h K_hᵀ / sqrt(d)) V_h,    Q = W_q query, and so on
///
/// Called as a function, a sequence attends to itself. A matrix is one sequence.
class MultiheadAttention : public Module {
 public:
  MultiheadAttention(int64_t embed_dim, int64_t num_heads,
                     const MultiheadAttentionOptions& options = {});

  struct Output {
    /// Of the shape of the query.
    Tensor out;
    /// If asked for: [batch, queries, keys], or with the heads after the batch.
    Tensor weights;
  };
  Tensor forward(const Tensor& x) override { return attend(x, x, x).out; }
  /// Each query attends to the keys of its own sequence, and takes from their values.
  Output attend(const Tensor& query, const Tensor& key, const Tensor& value,
                const AttendOptions& options = {});
  /// Each row of x [nodes, features] attends to the sources of its in-edges.
  Tensor attend_along(const Tensor& x, const Graph& graph);

 private:
  /// Q, K or V, with the last dimension split into heads and channels.
  Tensor projected(const Tensor& x, int64_t which) const;

  int64_t width_, heads_;
  MultiheadAttentionOptions options_;
  Tensor in_weight_, in_bias_;
  std::array<Tensor, 3> own_weights_;  ///< In the place of in_weight_, if the widths differ.
  Linear* out_proj_ = nullptr;
};

}  // namespace edgefuse
