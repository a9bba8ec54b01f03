#pragma once

#include <edgefuse/core/module/module.h>
#include <edgefuse/layers/conv/node_features.h>

namespace edgefuse {

/// What a convolution reads of each edge.
enum class EdgeInput : uint8_t {
  Nothing,
  Weight,    ///< [edges]. Without one, edges weigh 1.
  Features,  ///< [edges, features], or [edges] for one.
  Type,      ///< [edges] of integers.
};

/// What a convolution accepts. A width of 0 stands for any.
struct ConvInputs {
  const char* layer;  ///< Its name, for errors.
  InChannels channels = 0;
  EdgeInput edges = EdgeInput::Nothing;
  int64_t edge_dim = 0;
  bool bipartite = true;  ///< Whether it takes a bipartite graph too.
  /// Whether the targets of a bipartite graph must have features.
  bool needs_targets = false;
  bool features_are_optional = false;

  /// Throws unless these fit. Returns the edge values, with weights in the dtype of x, and features
  /// as a matrix.
  Tensor check(const NodeFeatures& x, const Graph& graph, const Tensor& edge_values) const;
};

/// The ways to call a convolution. Derive from it to have a layer's inputs checked.
class Conv : public Module {
 public:
  Tensor forward(const Tensor& x, const Graph& graph) final { return (*this)(x, graph, {}); }
  /// Reads whichever of the two it takes, and refuses the other. Types come as `edge_attr`.
  Tensor forward(const Tensor& x, const Graph& graph, const Tensor& edge_weight,
                 const Tensor& edge_attr) final;
  /// `edge_values` are what its EdgeInput names.
  Tensor operator()(const NodeFeatures& x, const Graph& graph, const Tensor& edge_values = {});
  using Module::forward;
  using Module::operator();

 protected:
  explicit Conv(const ConvInputs& inputs) : inputs_(inputs) {}

  const ConvInputs& inputs() const { return inputs_; }

  /// The layer itself. Its inputs are as ConvInputs::check() leaves them.
  virtual Tensor compute(const NodeFeatures& x, const Graph& graph, const Tensor& edge_values) = 0;

 private:
  ConvInputs inputs_;
};

}  // namespace edgefuse
