#pragma once

#include <memory>
#include <optional>

#include <edgefuse/core/module/module.h>
#include <edgefuse/layers/functional.h>

namespace edgefuse {

struct TopKPoolingOptions {
  /// The share of each graph's nodes to keep, rounded up; or from 1 on, their number.
  double ratio = 0.5;
  /// If set, scores are a softmax in each graph, and those above it are kept, in the nodes' order.
  /// So is the largest.
  std::optional<double> min_score;
  double multiplier = 1;
  Activation nonlinearity = Activation::Tanh;
};

/// The nodes that a pooling layer keeps, graph by graph and best first, and the edges among them.
struct Pooled {
  Tensor x;
  Graph graph;
  Tensor edge_attr;  ///< Undefined if none were given.
  Membership batch;
  Tensor perm;  ///< Each node's number before.
  Tensor score;
};

/// The pooling of Gao and Ji (2019). It can be compiled: only the device learns what is kept.
///
///     y = tanh(X p / ‖p‖),    i = top_k(y),    X' = X_i ⊙ y_i
class TopKPooling : public Module {
 public:
  explicit TopKPooling(int64_t in_channels, const TopKPoolingOptions& options = {});

  /// `attn` is scored in the place of x.
  Pooled operator()(const Tensor& x, const Graph& graph, const Tensor& edge_attr = {},
                    const Membership& batch = {}, const Tensor& attn = {});

 protected:
  /// What p is applied to.
  virtual Tensor keys(const Tensor& x, const Graph& /*graph*/) { return x; }

 private:
  TopKPoolingOptions options_;
  Tensor weight_;
};

/// The self-attention pooling of Lee et al. (2019): TopKPooling of the scores that a convolution
/// gives.
class SAGPooling : public TopKPooling {
 public:
  /// `gnn` gives one channel. Without it, that is a GraphConv.
  explicit SAGPooling(int64_t in_channels, const TopKPoolingOptions& options = {},
                      std::unique_ptr<Module> gnn = nullptr);

 private:
  Tensor keys(const Tensor& x, const Graph& graph) override { return gnn_(x, graph); }

  Module& gnn_;
};

}  // namespace edgefuse
