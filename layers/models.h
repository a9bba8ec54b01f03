#pragma once

#include <cstdint>
#include <vector>

#include <edgefuse/core/module.h>

namespace edgefuse {

/// The convolution that a model is made of.
enum class Architecture : uint8_t { GCN, GAT, GATv2, Transformer, SAGE };

/// Whether its layers have heads.
constexpr bool has_attention(Architecture architecture) {
  return architecture != Architecture::GCN && architecture != Architecture::SAGE;
}

struct ModelOptions {
  /// Channels of each head of a hidden layer.
  int64_t hidden = 16;
  /// Concatenated, in hidden layers.
  int64_t heads = 1;
  /// Averaged, in the last layer.
  int64_t out_heads = 1;
  int64_t layers = 2;
  /// On each layer's input, and on attention weights.
  double dropout = 0.5;
  /// Applies the activation after the last layer too.
  bool activate_output = false;
};

/// Convolutions named "convs.0", "convs.1", ..., each with dropout before it. Between them stands
/// ELU if they have attention, else ReLU.
class ConvStack : public Module {
 public:
  ConvStack(Architecture architecture, int64_t in_channels, int64_t out_channels,
            const ModelOptions& options = {});

  Tensor forward(const Tensor& x, const Graph& graph) override;

 private:
  Module& add_conv(int64_t in_channels, int64_t out_channels, int64_t heads, bool concat);

  Architecture architecture_;
  ModelOptions options_;
  std::vector<Module*> convs_;
};

/// A ConvStack whose architecture is part of its type.
template <Architecture kArchitecture>
class StackOf : public ConvStack {
 public:
  StackOf(int64_t in_channels, int64_t out_channels, const ModelOptions& options = {})
      : ConvStack(kArchitecture, in_channels, out_channels, options) {}
};

using GCN = StackOf<Architecture::GCN>;
using GAT = StackOf<Architecture::GAT>;
using GATv2 = StackOf<Architecture::GATv2>;
using GraphTransformer = StackOf<Architecture::Transformer>;
using GraphSAGE = StackOf<Architecture::SAGE>;

}  // namespace edgefuse
