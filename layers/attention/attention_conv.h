#pragma once

#include <cstdint>

#include <edgefuse/core/module/module.h>
#include <edgefuse/layers/conv/node_features.h>

namespace edgefuse {

/// An attention layer's output, with the weights that made it.
struct Attention {
  Tensor out;
  /// The edges attended over, in the caller's order. If the layer adds self loops, those come last
  /// and replace any that the caller gave.
  Graph graph;
  /// [edges, heads], for the edges of `graph`.
  Tensor weights;
};

/// The ways to call an attention layer. `edge_attr` is [edges, edge_dim], or [edges] if that is 1.
class AttentionConv : public Module {
 public:
  Tensor forward(const Tensor& x, const Graph& graph) final { return attend(x, graph).out; }
  Tensor forward(const Tensor& x, const Graph& graph, const Tensor& edge_weight,
                 const Tensor& edge_attr) final {
    return attend(x, graph, edge_input(edge_weight, edge_attr)).out;
  }
  Tensor operator()(const NodeFeatures& x, const Graph& graph, const Tensor& edge_attr = {}) {
    return attend(x, graph, edge_attr).out;
  }
  using Module::forward;
  using Module::operator();

  /// The same, with the attention weights.
  Attention attend(const NodeFeatures& x, const Graph& graph, const Tensor& edge_attr = {});

  /// What it reads of a model's edge values: none without an edge_dim, else the features, else the
  /// weights. It refuses the rest.
  Tensor edge_input(const Tensor& edge_weight, const Tensor& edge_attr) const;
  /// Changes the dropout on attention weights. Functions that are already compiled keep theirs.
  void set_dropout(double p) { layout_.dropout = p; }

 protected:
  /// The settings that all attention layers have.
  struct Layout {
    const char* name;
    InChannels in_channels;
    int64_t out_channels;
    int64_t heads;
    bool concat;
    double dropout;
    int64_t edge_dim;
  };
  explicit AttentionConv(const Layout& layout);

  /// The layer itself. Its inputs have been checked, and `edge_attr` is a matrix or undefined.
  virtual Attention compute(const NodeFeatures& x, const Graph& graph, const Tensor& edge_attr) = 0;

  /// heads · out_channels.
  int64_t inner_width() const { return numel({layout_.heads, layout_.out_channels}); }
  /// The width that merge_heads gives.
  int64_t output_width() const { return layout_.concat ? inner_width() : layout_.out_channels; }

  /// [rows, heads · channels] to [rows, heads, channels].
  Tensor split_heads(const Tensor& x) const;
  /// Concatenates or averages the heads.
  Tensor merge_heads(const Tensor& x) const;
  /// Dropout on attention weights.
  Tensor drop(const Tensor& weights) const;
  /// x.target, which must be defined.
  const Tensor& target_of(const NodeFeatures& x) const;

 private:
  Layout layout_;
};

}  // namespace edgefuse
