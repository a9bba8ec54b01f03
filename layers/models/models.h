#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <edgefuse/core/module/module.h>
#include <edgefuse/core/module/settings.h>
#include <edgefuse/layers/attention/attention_conv.h>
#include <edgefuse/layers/functional.h>
#include <edgefuse/layers/norms/norms.h>
#include <edgefuse/layers/pooling/jumping_knowledge.h>

namespace edgefuse {

class ExportedModel;

namespace detail {
struct HopByHop;
}

/// The layer that a model is made of. An MLP ignores the graph, and so is the baseline.
enum class Architecture : uint8_t {
  GAT,
  GCN,
  GATv2,
  Transformer,
  SAGE,
  GIN,
  GINE,
  APPNP,
  SGC,
  MLP,
  LightGCN,
  Exported  ///< Any model at all, as load_model() gives an ExportedModel.
};

/// In lower case, as the command line spells them.
std::string to_string(Architecture architecture);
std::string to_string(Aggregation aggregation);

/// One layer's output: `channels` for each head.
struct LayerSize {
  int64_t channels = 0;
  int64_t heads = 1;
  /// Concatenates the heads, or else averages them.
  bool concat = true;
  /// Whether sources and targets go through one projection. If unset, they do in GAT and do not in
  /// GATv2. PyG's GATConv((-1, -1), ...) has two.
  std::optional<bool> share_weights;

  /// The features that the next layer is given.
  int64_t width() const { return concat ? numel({channels, heads}) : channels; }
};

/// The sizes and settings of a ConvStack.
struct ModelOptions {
  /// Channels of each head of a hidden layer.
  int64_t hidden = 16;
  /// Concatenated, in hidden layers.
  int64_t heads = 1;
  /// Averaged, in the last layer.
  int64_t out_heads = 1;
  int64_t layers = 2;
  /// Between layers, and on attention weights; with pooling, only in the final MLP.
  double dropout = 0.5;
  /// Applies the activation after the last layer too.
  bool activate_output = false;
  /// If unset, ELU for layers with attention, else ReLU.
  std::optional<Activation> activation;
  /// The width of the edge features that attention and GINE read, or 0 for none. Each call must
  /// then bring them.
  int64_t edge_dim = 0;
  /// Ends in out · output_scale + output_shift, two buffers, so that a regression can give values
  /// of any size.
  bool scale_output = false;
  /// For layers that differ: one for each, in the place of the first four options.
  std::vector<LayerSize> sizes;
  /// How far APPNP (10 if unset) and SGC (`layers` if unset) reach, and APPNP's α.
  std::optional<int64_t> hops;
  double alpha = 0.1;
  /// Gives a row for each graph: all layers are hidden ones, their output is pooled, and a
  /// two-layer "mlp" follows.
  std::optional<Aggregation> pooling;
  /// For GCN, APPNP and SGC: a call that brings no edge weights is an error. Training with weights
  /// sets it too, for evaluation and for the files that the model is saved in.
  bool needs_edge_weights = false;
  /// On the features, and on the first layer's attention weights. If unset, it is `dropout` for 64
  /// features or more, and else 0: where there are few, each one that is dropped takes much of what
  /// is known about a node with it.
  std::optional<double> input_dropout;
  /// Options of the layers, as in PyG. Each is refused by layers that do not have it.
  std::optional<Aggregation> aggr;       ///< SAGE.
  std::optional<bool> add_self_loops;    ///< GCN, GAT and GATv2.
  std::optional<bool> normalize;         ///< GCN and SAGE.
  std::optional<double> negative_slope;  ///< GAT and GATv2.
  /// Before each activation between layers, as "norms.0", ... If it is set, even to None, GIN's
  /// networks are PyG's: they have this norm, and are as wide inside as their output.
  std::optional<Norm> norm;
  /// Makes all layers hidden ones, joins their outputs, and ends in a linear layer "lin".
  std::optional<Jump> jk;
  /// GAT and GATv2 layers add a linear map of their input. Others add the input itself, where it is
  /// as wide.
  bool residual = false;
  /// For LightGCN: how many nodes have a learned row.
  int64_t embeddings = 0;
};

/// Layers named "convs.0", "convs.1", ..., each with dropout before it and an activation between
/// them. In an MLP they are "lins.0", ..., and so in APPNP, whose propagation follows. SGC has one.
/// For LightGCN, see that class.
class ConvStack : public GraphModule {
 public:
  ConvStack(Architecture architecture, int64_t in_channels, int64_t out_channels,
            const ModelOptions& options = {});
  /// Holds one, which has no layers to look into. Unless it is of x, edge_index and any edge
  /// values, with one output for nodes, it has 0 channels, and runs only as exported().
  explicit ConvStack(std::unique_ptr<ExportedModel> exported);
  /// Throws if it holds none.
  ExportedModel& exported() const;

  /// Checkpoints and sampling go by the layers, so to compute more, hold this as a child().
  Tensor forward(const Tensor& x, const Graph& graph, const Tensor& edge_weight,
                 const Tensor& edge_attr, const Membership& batch) final;
  using GraphModule::forward;

  /// What a forward pass computes on its way.
  struct Insides {
    /// What the last layer, or the pooling, is given: [nodes, its input width].
    Tensor embeddings;
    /// For each layer, if they have attention.
    std::vector<Attention> attention;
  };
  /// Runs the layers, without the dropout between them.
  Insides inspect(const Tensor& x, const Graph& graph, const Tensor& edge_weight = {},
                  const Tensor& edge_attr = {});

  Architecture architecture() const { return architecture_; }
  int64_t num_layers() const { return std::ssize(layers_); }
  int64_t in_channels() const { return in_channels_; }
  int64_t out_channels() const { return out_channels_; }
  /// With the activation, the input dropout and any hops filled in.
  const ModelOptions& options() const { return options_; }
  /// From now on, evaluation without edge weights is an error, if this architecture reads them.
  /// Training and loading call it for you.
  void note_trained_with_edge_weights();
  /// Call it before compiling a function that uses the model.
  void set_input_dropout(double p);
  /// The task, the classes' names and the preprocessing, as text. fit() sets them, and they are
  /// saved and loaded with the weights.
  Settings& metadata() { return metadata_; }
  const Settings& metadata() const { return metadata_; }

 private:
  friend struct detail::HopByHop;

  Module& add_layer(int64_t in_channels, const LayerSize& size);
  void check_edge_values(const Tensor& weights, const Tensor& features) const;
  double dropout_for(bool is_first_layer) const;
  Tensor activate(const Tensor& x) const;
  bool is_hidden(size_t layer) const { return layer < norms_.size(); }
  /// What follows a layer: its residual, and for a hidden one the norm and the activation.
  Tensor after(size_t layer, const Tensor& input, const Tensor& output,
               const Membership& batch) const;
  Tensor finish(const Tensor& output) const;

  Architecture architecture_;
  int64_t in_channels_, out_channels_;
  ModelOptions options_;
  bool trains_only_with_weights_;
  Settings metadata_;
  std::vector<Module*> layers_, norms_;
  JumpingKnowledge* jump_ = nullptr;
  Module *propagation_ = nullptr, *lin_ = nullptr, *head_ = nullptr;
  Tensor output_scale_, output_shift_;
  ExportedModel* exported_ = nullptr;
  Tensor embedding_, alpha_;
};

/// A ConvStack whose architecture is part of its type.
template <Architecture kArchitecture>
class StackOf : public ConvStack {
 public:
  StackOf(int64_t in_channels, int64_t out_channels, const ModelOptions& options = {})
      : ConvStack(kArchitecture, in_channels, out_channels, options) {}
};

// The usual stacks, as in GCN model(features, classes).
using GCN = StackOf<Architecture::GCN>;
using GAT = StackOf<Architecture::GAT>;
using GATv2 = StackOf<Architecture::GATv2>;
using GraphTransformer = StackOf<Architecture::Transformer>;
using GIN = StackOf<Architecture::GIN>;
using GraphSAGE = StackOf<Architecture::SAGE>;

}  // namespace edgefuse
