#pragma once

#include <vector>

#include <edgefuse/layers/activations.h>
#include <edgefuse/layers/conv/conv.h>
#include <edgefuse/layers/linear.h>
#include <edgefuse/layers/pooling/aggregation.h>

namespace edgefuse {

/// Of a node's messages, channel by channel. Var and Std divide by the degree.

/// For a node of degree d, where δ is the mean of log(d + 1) in training, and d̄ the mean degree.
enum class Scaler : uint8_t {
  Identity,
  Amplification,  ///< log(d + 1) / δ
  Attenuation,    ///< δ / log(d + 1)
  Linear,         ///< d / d̄
  InverseLinear,  ///< d̄ / d
};

struct PNAConvOptions {
  std::vector<Aggregator> aggregators{Aggregator::Mean, Aggregator::Min, Aggregator::Max,
                                      Aggregator::Std};
  std::vector<Scaler> scalers{Scaler::Identity, Scaler::Amplification, Scaler::Attenuation};
  /// The width of the edge features, or 0 for none.
  int64_t edge_dim = 0;
  /// Layers side by side, whose outputs a last linear map mixes.
  int64_t towers = 1;
  /// The linear maps in M and in U.
  int64_t pre_layers = 1, post_layers = 1;
  /// Gives each tower its own part of the features.
  bool divide_input = false;
  /// Between the linear maps of M and of U.
  Activation act = Activation::ReLU;
  /// Learns δ and d̄.
  bool train_norm = false;
};

/// For each in-degree from 0 on, how many nodes have it. It reads the graph, so cannot be compiled.
std::vector<int64_t> degree_histogram(const Graph& graph);

/// The principal neighbourhood aggregation of Corso et al. (2020):
///
///     x'_i = U(x_i ‖ ⊕_{j → i} M(x_i ‖ x_j ‖ e_ji))
///
/// where ⊕ joins each aggregator's result under each scaler.
class PNAConv : public Conv {
 public:
  /// `degrees` is the degree_histogram() of the training graphs.
  PNAConv(int64_t in_channels, int64_t out_channels, const std::vector<int64_t>& degrees,
          const PNAConvOptions& options = {});

 private:
  Tensor compute(const NodeFeatures& x, const Graph& graph, const Tensor& edge_attr) override;
  Module& add_network(const std::string& name, int64_t inputs, int64_t outputs, int64_t layers);
  Tensor scaled(const Tensor& values, Scaler scaler, const Tensor& degree) const;

  PNAConvOptions options_;
  int64_t width_;  ///< Of a tower's input.
  Tensor mean_degree_, mean_log_degree_;
  Linear *edge_encoder_ = nullptr, *lin_ = nullptr;
  std::vector<Module*> pre_nns_, post_nns_;
};

}  // namespace edgefuse
