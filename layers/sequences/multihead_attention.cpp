#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/random.h>
#include <edgefuse/core/tensor_impl.h>
#include <edgefuse/layers/checks.h>
#include <edgefuse/layers/conv/node_features.h>
#include <edgefuse/layers/sequences/multihead_attention.h>

namespace edgefuse {
namespace {

constexpr double kForbidden = -std::numeric_limits<double>::infinity();
// Low-memory mode takes at least so many queries at a time, and makes at most so many parts.
constexpr int64_t kLeastQueries = 64;
constexpr int64_t kMostParts = 32;

// All are [batch, heads, length, channels], and the masks broadcast to the scores.
enum Part : uint8_t { Queries, Keys, Values, FirstMask };

Tensor weights_of(const std::vector<Tensor>& parts, std::optional<int64_t> causal_from, double p) {
  Tensor scores = matmul(parts[Queries], parts[Keys].transpose(2, 3));
  for (size_t i = FirstMask; i < parts.size(); ++i)
    scores = parts[i].dtype() == DType::Bool ? where(parts[i], kForbidden, scores)
                                             : scores + parts[i].to(scores.dtype());
  if (causal_from) {
    const Tensor positions = *causal_from + arange(scores.size(2), scores.device());
    scores =
        where(arange(scores.size(3), scores.device()) > positions.unsqueeze(1), kForbidden, scores);
  }
  if (parts.size() == FirstMask) return dropout(softmax(scores, 3), p);
  const Tensor is_blind = eq(scores.detach().max(3), kForbidden).unsqueeze(3);
  return dropout(where(is_blind, 0, softmax(where(is_blind, 0, scores), 3)), p);
}

Tensor attended_in_parts(const std::vector<Tensor>& all, bool is_causal, double p) {
  const int64_t queries = all[Queries].size(2);
  const int64_t step = std::max(kLeastQueries, (queries + kMostParts - 1) / kMostParts);
  std::vector<Tensor> outputs;
  for (int64_t first = 0; first < queries; first += step) {
    const auto attended = [=](std::vector<Tensor> parts) {
      for (size_t i = 0; i < parts.size(); ++i) {
        if (i != Keys && i != Values && parts[i].size(2) == queries)
          parts[i] = parts[i].slice(2, first, std::min(first + step, queries));
      }
      return matmul(weights_of(parts, is_causal ? std::optional(first) : std::nullopt, p),
                    parts[Values]);
    };
    outputs.push_back(recompute(attended, all));
  }
  return cat(outputs, 2);
}

void add_masks(std::vector<Tensor>& parts, const AttendOptions& options) {
  const int64_t heads = parts[Queries].size(1), queries = parts[Queries].size(2),
                keys = parts[Keys].size(2);
  if (Tensor mask = options.key_padding_mask; mask.defined()) {
    if (mask.dim() == 1) mask = mask.unsqueeze(0);
    if (mask.dim() != 2 || !same_rows(mask, parts[Keys]) || mask.size(1) != keys)
      fail("MultiheadAttention: expected a key_padding_mask of [{}, {}], got {}",
           parts[Keys].size(0), keys, to_string(detail::dims_of(mask)));
    parts.push_back(mask.unsqueeze(1).unsqueeze(1));
  }
  if (const Tensor& mask = options.attn_mask; mask.defined()) {
    const bool is_shared = mask.shape() == Shape{queries, keys};
    if (!is_shared && mask.shape() != Shape{parts[Keys].size(0) * heads, queries, keys}) {
      fail("MultiheadAttention: expected an attn_mask of [{0}, {1}] or [{2}, {0}, {1}], got {3}",
           queries, keys, parts[Keys].size(0) * heads, to_string(detail::dims_of(mask)));
    }
    parts.push_back(mask.reshape({-1, is_shared ? 1 : heads, queries, keys}));
  }
}

}  // namespace

MultiheadAttention::MultiheadAttention(int64_t embed_dim, int64_t num_heads,
                                       const MultiheadAttentionOptions& options)
    : width_(detail::at_least(1, embed_dim, "MultiheadAttention: embed_dim")),
      heads_(detail::at_least(1, num_heads, "MultiheadAttention: num_heads")),
      options_(options) {
  if (embed_dim % num_heads != 0)
    fail("MultiheadAttention: {} heads cannot share {} channels", num_heads, embed_dim);
  detail::probability(options.dropout, "MultiheadAttention: dropout");
  const int64_t kdim = options.kdim != 0 ? options.kdim : embed_dim,
                vdim = options.vdim != 0 ? options.vdim : embed_dim;
  if (kdim == embed_dim && vdim == embed_dim) {
    in_weight_ = parameter("in_proj_weight", glorot({3 * embed_dim, embed_dim}));
  } else {
    own_weights_ = {parameter("q_proj_weight", glorot({embed_dim, embed_dim})),
                    parameter("k_proj_weight", glorot({embed_dim, kdim})),
                    parameter("v_proj_weight", glorot({embed_dim, vdim}))};
  }
  out_proj_ = &child<Linear>("out_proj", embed_dim, embed_dim, LinearOptions{.bias = options.bias});
  if (!options.bias) return;
  in_bias_ = parameter("in_proj_bias", zeros({3 * embed_dim}));
  out_proj_->bias().assign(zeros({}));
}

Tensor MultiheadAttention::projected(const Tensor& x, int64_t which) const {
  const auto third = [&](const Tensor& all) {
    return all.defined() ? all.slice(0, which * width_, (which + 1) * width_) : Tensor();
  };
  const Tensor y =
      linear(x, in_weight_.defined() ? third(in_weight_) : own_weights_[which], third(in_bias_));
  const int64_t channels = width_ / heads_;
  return (which == Queries ? y * (1 / std::sqrt(channels)) : y).unflatten(-1, {heads_, channels});
}

MultiheadAttention::Output MultiheadAttention::attend(const Tensor& query, const Tensor& key,
                                                      const Tensor& value,
                                                      const AttendOptions& options) {
  const Scope scope(*this);
  const int64_t rank = query.dim();
  if ((rank != 2 && rank != 3) || key.dim() != rank || value.dim() != rank) {
    fail("MultiheadAttention: expected three matrices or three batches of them, got {}, {} and {}",
         to_string(detail::dims_of(query)), to_string(detail::dims_of(key)),
         to_string(detail::dims_of(value)));
  }
  if (options.need_weights && options_.low_memory)
    fail("MultiheadAttention: in low-memory mode it keeps no weights to give");
  const auto by_head = [&](const Tensor& x, Part part) {
    const Tensor y = projected(x, part);
    return (rank == 2 ? y.unsqueeze(0) : options_.batch_first ? y : y.transpose()).transpose(1, 2);
  };
  std::vector<Tensor> parts{by_head(query, Queries), by_head(key, Keys), by_head(value, Values)};
  add_masks(parts, options);
  const double p = training() ? options_.dropout : 0;
  Tensor weights = options_.low_memory
                       ? Tensor()
                       : weights_of(parts, options.is_causal ? std::optional(0) : std::nullopt, p);
  const Tensor heads = options_.low_memory ? attended_in_parts(parts, options.is_causal, p)
                                           : matmul(weights, parts[Values]);

  const Tensor out = (*out_proj_)(heads.transpose(1, 2).flatten(2));
  Output result{scope.output(rank == 2              ? out.squeeze(0)
                             : options_.batch_first ? out
                                                    : out.transpose()),
                {}};
  if (!options.need_weights) return result;
  if (options.average_attn_weights) weights = weights.mean(1);
  result.weights = rank == 2 ? weights.squeeze(0) : weights;
  return result;
}

Tensor MultiheadAttention::attend_along(const Tensor& x, const Graph& graph) {
  const Scope scope(*this);
  detail::check_features("MultiheadAttention", x, width_);
  const Tensor scores = (graph.dst(projected(x, Queries)) * graph.src(projected(x, Keys))).sum(-1);
  const Tensor alpha = dropout(graph.softmax(scores), options_.dropout, training());
  return scope.output((*out_proj_)(graph.aggregate(projected(x, Values), alpha).flatten(1)));
}

}  // namespace edgefuse
