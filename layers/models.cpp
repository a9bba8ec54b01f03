#include <string>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/random.h>
#include <edgefuse/layers/checks.h>
#include <edgefuse/layers/gat_conv.h>
#include <edgefuse/layers/gatv2_conv.h>
#include <edgefuse/layers/gcn_conv.h>
#include <edgefuse/layers/linear.h>
#include <edgefuse/layers/models.h>
#include <edgefuse/layers/sage_conv.h>
#include <edgefuse/layers/transformer_conv.h>

namespace edgefuse {

namespace {

std::vector<LayerSize> sizes_of(const ModelOptions& options, int64_t out_channels) {
  if (!options.sizes.empty()) return options.sizes;
  detail::at_least(1, options.hidden, "a model's hidden size");
  detail::at_least(1, options.heads, "a model's heads");
  detail::at_least(1, options.out_heads, "a model's output heads");
  detail::at_least(1, options.layers, "a model's layers");
  constexpr int64_t kMostLayers = 10'000;
  if (options.layers > kMostLayers)
    fail("a model has at most {} layers, not {}", kMostLayers, options.layers);
  std::vector<LayerSize> sizes(options.layers - 1, {options.hidden, options.heads});
  sizes.push_back({out_channels, options.out_heads, false});
  return sizes;
}

}  // namespace

std::string to_string(Architecture architecture) {
  constexpr const char* kNames[] = {"gat", "gcn", "gatv2", "transformer", "sage", "mlp"};
  return kNames[static_cast<size_t>(architecture)];
}

std::string to_string(Activation activation) {
  constexpr const char* kNames[] = {"relu", "elu", "leaky_relu", "tanh"};
  return kNames[static_cast<size_t>(activation)];
}

ConvStack::ConvStack(Architecture architecture, int64_t in_channels, int64_t out_channels,
                     const ModelOptions& options)
    : architecture_(architecture),
      in_channels_(in_channels),
      out_channels_(out_channels),
      options_(options) {
  detail::at_least(1, in_channels, "a model's input features");
  detail::at_least(1, out_channels, "a model's outputs");
  detail::probability(options.dropout, "a model's dropout");
  const bool attends = has_attention(architecture);
  if (!attends && options.edge_dim > 0)
    fail("{} has no attention, so it cannot read edge features", to_string(architecture));
  if (!options.activation) options_.activation = attends ? Activation::ELU : Activation::ReLU;
  int64_t width = in_channels;
  for (const LayerSize& size : sizes_of(options, out_channels)) {
    if (!attends && std::max(size.heads, options.heads) > 1) {
      fail("GCN, GraphSAGE and MLP have no attention, so they cannot have several heads");
    }
    layers_.push_back(&add_layer(width, size));
    width = size.width();
  }
  if (width != out_channels)
    fail("a model's last layer gives {} outputs, not {}", width, out_channels);
  if (!options.scale_output) return;
  output_scale_ = buffer("output_scale", ones({1, out_channels}));
  output_shift_ = buffer("output_shift", zeros({1, out_channels}));
}

Module& ConvStack::add_layer(int64_t in_channels, const LayerSize& size) {
  const std::string name =
      (architecture_ == Architecture::MLP ? "lins." : "convs.") + std::to_string(layers_.size());
  const auto attention = [&]<class Options>(Options options) {
    options.heads = size.heads;
    options.concat = size.concat;
    options.dropout = options_.dropout;
    options.edge_dim = options_.edge_dim;
    return options;
  };
  switch (architecture_) {
    case Architecture::GCN:
      return child<GCNConv>(name, in_channels, size.channels);
    case Architecture::GAT:
      return child<GATConv>(name, in_channels, size.channels, attention(GATConvOptions()));
    case Architecture::GATv2:
      return child<GATv2Conv>(name, in_channels, size.channels, attention(GATv2ConvOptions()));
    case Architecture::Transformer:
      return child<TransformerConv>(name, in_channels, size.channels,
                                    attention(TransformerConvOptions()));
    case Architecture::SAGE:
      return child<SAGEConv>(name, in_channels, size.channels);
    case Architecture::MLP:
      return child<Linear>(name, in_channels, size.channels);
  }
  fail("unknown architecture {}", static_cast<int>(architecture_));
}

Tensor ConvStack::activate(const Tensor& x) const {
  if (options_.activation == Activation::ReLU) return relu(x);
  if (options_.activation == Activation::ELU) return elu(x);
  return options_.activation == Activation::Tanh ? tanh(x) : leaky_relu(x);
}

Tensor ConvStack::after(const Module& layer, const Tensor& output) const {
  if (&layer != layers_.back()) return activate(output);
  const Tensor h = options_.activate_output ? activate(output) : output;
  return options_.scale_output ? h * output_scale_ + output_shift_ : h;
}

Tensor ConvStack::forward(const Tensor& x, const Graph& graph, const Tensor& edge_weight,
                          const Tensor& edge_attr) {
  Tensor h = x;
  for (Module* layer : layers_)
    h = after(*layer,
              (*layer)(dropout(h, options_.dropout, training()), graph, edge_weight, edge_attr));
  return h;
}

Tensor ConvStack::forward_layer(int64_t layer, const Tensor& x, const Edges& edges,
                                const Tensor& edge_attr) {
  if (layer < 0 || layer >= num_layers())
    fail("a model of {} layers has no layer {}", num_layers(), layer);
  Module& conv = *layers_[layer];
  auto* gcn = dynamic_cast<GCNConv*>(&conv);
  const Tensor h = dropout(x, options_.dropout, training());
  return after(conv, gcn != nullptr ? gcn->propagate(h, edges)
                                    : conv(h, edges.graph, edges.values, edge_attr));
}

ConvStack::Insides ConvStack::inspect(const Tensor& x, const Graph& graph,
                                      const Tensor& edge_weight, const Tensor& edge_attr) {
  Insides insides;
  Tensor h = x;
  for (Module* layer : layers_) {
    insides.embeddings = h;
    if (auto* conv = dynamic_cast<AttentionConv*>(layer)) {
      h = insides.attention
              .emplace_back(conv->attend(h, graph, conv->edge_input(edge_weight, edge_attr)))
              .out;
    } else {
      h = (*layer)(h, graph, edge_weight, edge_attr);
    }
    h = activate(h);
  }
  return insides;
}

}  // namespace edgefuse
