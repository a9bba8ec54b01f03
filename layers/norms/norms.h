#pragma once

#include <memory>
#include <optional>

#include <edgefuse/core/module/module.h>
#include <edgefuse/core/ops.h>

namespace edgefuse {

struct BatchNormOptions {
  double eps = 1e-5;
  /// The share of each batch in the running statistics. If unset, all batches count alike.
  std::optional<double> momentum = 0.1;
  /// Learns γ and β.
  bool affine = true;
  /// If off, evaluation uses each batch's statistics too.
  bool track_running_stats = true;
  /// Names its tensors "module.weight" and so on, as PyG's does, which wraps PyTorch's.
  bool wrapped = true;
};

/// (x − mean) / sqrt(variance + ε) · γ + β for each channel, over all rows in training, and with
/// the running statistics in evaluation. To train on one row is an error; no rows give none.
class BatchNorm : public Module {
 public:
  explicit BatchNorm(int64_t channels, const BatchNormOptions& options = {});
  Tensor forward(const Tensor& x) override;

 private:
  void track(const Tensor& mean, const Tensor& variance, const Operand& count) const;

  int64_t channels_;
  BatchNormOptions options_;
  Tensor weight_, bias_, running_mean_, running_var_, batches_;
};

/// Which elements share a mean and a variance.
enum class LayerNormMode : uint8_t {
  Graph,  ///< Over all the channels and nodes of each graph.
  Node,   ///< Over the last dimension, as in PyTorch.
};

struct LayerNormOptions {
  double eps = 1e-5;
  /// Learns γ and β.
  bool affine = true;
  LayerNormMode mode = LayerNormMode::Graph;
};

/// (x − mean) / sqrt(variance + ε) · γ + β.
class LayerNorm : public GraphwiseModule {
 public:
  explicit LayerNorm(int64_t channels, const LayerNormOptions& options = {});
  Tensor forward(const Tensor& x, const Membership& batch) override;
  using GraphwiseModule::forward;

 private:
  int64_t channels_;
  LayerNormOptions options_;
  Tensor weight_, bias_;
};

/// Of Cai et al. (2021), for each channel over the nodes of each graph:
///
///     x' = c / sqrt(mean(c²) + ε) · γ + β,    c = x − α mean(x)
class GraphNorm : public GraphwiseModule {
 public:
  explicit GraphNorm(int64_t channels, double eps = 1e-5);
  Tensor forward(const Tensor& x, const Membership& batch) override;
  using GraphwiseModule::forward;

 private:
  double eps_;
  Tensor weight_, bias_, mean_scale_;
};

struct InstanceNormOptions {
  double eps = 1e-5;
  double momentum = 0.1;
  /// Learns γ and β.
  bool affine = false;
  /// Keeps running statistics, and evaluates with those.
  bool track_running_stats = false;
};

/// (x − mean) / sqrt(variance + ε) · γ + β, for each channel over the nodes of each graph.
class InstanceNorm : public GraphwiseModule {
 public:
  explicit InstanceNorm(int64_t channels, const InstanceNormOptions& options = {});
  Tensor forward(const Tensor& x, const Membership& batch) override;
  using GraphwiseModule::forward;

 private:
  int64_t channels_;
  InstanceNormOptions options_;
  Tensor weight_, bias_, running_mean_, running_var_;
};

struct PairNormOptions {
  double scale = 1;
  /// Divides each node by its own length.
  bool scale_individually = false;
  double eps = 1e-5;
};

/// Of Zhao and Akoglu (2020), over the nodes of each graph:
///
///     x' = scale · c / sqrt(mean(‖c‖²) + ε),    c = x − mean(x)
class PairNorm : public GraphwiseModule {
 public:
  explicit PairNorm(const PairNormOptions& options = {}) : options_(options) {}
  Tensor forward(const Tensor& x, const Membership& batch) override;
  using GraphwiseModule::forward;

 private:
  PairNormOptions options_;
};

/// For a layer that takes its norm as an option.
enum class Norm : uint8_t { None, Batch, Layer, Graph, Instance, Pair };

/// In lower case, as the command line spells them.
std::string to_string(Norm norm);

/// As PyG's stacks make it. For None, a module that returns its input.
std::unique_ptr<Module> make_norm(Norm norm, int64_t channels);

}  // namespace edgefuse
