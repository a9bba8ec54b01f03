#include <string>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/random.h>
#include <edgefuse/layers/checks.h>
#include <edgefuse/layers/gat_conv.h>
#include <edgefuse/layers/gatv2_conv.h>
#include <edgefuse/layers/gcn_conv.h>
#include <edgefuse/layers/models.h>
#include <edgefuse/layers/sage_conv.h>
#include <edgefuse/layers/transformer_conv.h>

namespace edgefuse {

ConvStack::ConvStack(Architecture architecture, int64_t in_channels, int64_t out_channels,
                     const ModelOptions& options)
    : architecture_(architecture), options_(options) {
  detail::at_least(1, in_channels, "a model's input features");
  detail::at_least(1, out_channels, "a model's outputs");
  detail::at_least(1, options.hidden, "a model's hidden size");
  detail::at_least(1, options.heads, "a model's heads");
  detail::at_least(1, options.out_heads, "a model's output heads");
  detail::at_least(1, options.layers, "a model's layers");
  detail::probability(options.dropout, "a model's dropout");
  if (!has_attention(architecture) && (options.heads > 1 || options.out_heads > 1)) {
    fail("GCN and GraphSAGE have no attention, so they cannot have several heads");
  }

  int64_t width = in_channels;
  for (int64_t layer = 1; layer < options.layers; ++layer) {
    convs_.push_back(&add_conv(width, options.hidden, options.heads, /*concat=*/true));
    width = options.hidden * options.heads;
  }
  convs_.push_back(&add_conv(width, out_channels, options.out_heads, /*concat=*/false));
}

Module& ConvStack::add_conv(int64_t in_channels, int64_t out_channels, int64_t heads, bool concat) {
  const std::string name = "convs." + std::to_string(convs_.size());
  const double rate = options_.dropout;
  switch (architecture_) {
    case Architecture::GCN:
      return child<GCNConv>(name, in_channels, out_channels);
    case Architecture::GAT:
      return child<GATConv>(name, in_channels, out_channels,
                            GATConvOptions{.heads = heads, .concat = concat, .dropout = rate});
    case Architecture::GATv2:
      return child<GATv2Conv>(name, in_channels, out_channels,
                              GATv2ConvOptions{.heads = heads, .concat = concat, .dropout = rate});
    case Architecture::Transformer:
      return child<TransformerConv>(
          name, in_channels, out_channels,
          TransformerConvOptions{.heads = heads, .concat = concat, .dropout = rate});
    case Architecture::SAGE:
      return child<SAGEConv>(name, in_channels, out_channels);
  }
  fail("unknown architecture {}", static_cast<int>(architecture_));
}

Tensor ConvStack::forward(const Tensor& x, const Graph& graph) {
  Tensor h = x;
  for (Module* conv : convs_) {
    h = (*conv)(dropout(h, options_.dropout, training()), graph);
    if (conv != convs_.back() || options_.activate_output) {
      h = has_attention(architecture_) ? elu(h) : relu(h);
    }
  }
  return h;
}

}  // namespace edgefuse
