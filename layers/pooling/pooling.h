#pragma once

#include <memory>

#include <edgefuse/layers/sequences/recurrent.h>

namespace edgefuse {

// [nodes, channels] to [graphs, channels]. As in PyG, the nodes are the last dimension but one, so
// [steps, nodes, channels] gives [steps, graphs, channels], or with no batch [steps, channels].

Tensor global_add_pool(const Tensor& x, const Membership& batch = {});
Tensor global_mean_pool(const Tensor& x, const Membership& batch = {});
Tensor global_max_pool(const Tensor& x, const Membership& batch = {});

/// The attention pooling of Li et al. (2016), over the nodes of each graph:
///
///     r = Σ_i softmax(gate_nn(x))_i ⊙ nn(x_i)
class AttentionalAggregation : public GraphwiseModule {
 public:
  /// `gate_nn` gives one score for a node, or one for each channel. Without `nn`, x is summed.
  explicit AttentionalAggregation(std::unique_ptr<Module> gate_nn,
                                  std::unique_ptr<Module> nn = nullptr);

  Tensor forward(const Tensor& x, const Membership& batch) override;
  using GraphwiseModule::forward;

 private:
  Module *gate_ = nullptr, *nn_ = nullptr;
};

/// The readout of Vinyals et al. (2016), which gives twice the channels. From q* = 0, each step is
///
///     q = LSTM(q*),    r = Σ_i softmax(x · q)_i x_i,    q* = q ‖ r
class Set2Set : public GraphwiseModule {
 public:
  Set2Set(int64_t in_channels, int64_t processing_steps, int64_t num_layers = 1);

  Tensor forward(const Tensor& x, const Membership& batch) override;
  using GraphwiseModule::forward;

 private:
  int64_t channels_, steps_;
  LSTM& lstm_;
};

}  // namespace edgefuse
