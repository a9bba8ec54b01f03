#include <algorithm>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/core/random.h>
#include <edgefuse/layers/attention/gat_conv.h>
#include <edgefuse/layers/attention/gatv2_conv.h>
#include <edgefuse/layers/attention/transformer_conv.h>
#include <edgefuse/layers/checks.h>
#include <edgefuse/layers/conv/sage_conv.h>
#include <edgefuse/layers/typed/hetero_stack.h>

namespace edgefuse {

HeteroStack::HeteroStack(Architecture architecture,
                         const std::map<std::string, int64_t>& in_channels, int64_t out_channels,
                         const std::vector<EdgeType>& edge_types, const HeteroStackOptions& options)
    : options_(options), layers_(detail::at_least(1, options.layers, "HeteroStack: layers")) {
  detail::probability(options.dropout, "HeteroStack: dropout");
  if (edge_types.empty()) fail("HeteroStack: it needs a type of edge");
  for (const EdgeType& type : edge_types) {
    for (const std::string& end : {type.source, type.target}) {
      if (!in_channels.contains(end))
        fail("HeteroStack: in_channels lacks the type {}", detail::in_quotes(end));
    }
    if (options.layers > 1 && std::ranges::count(edge_types, type.source, &EdgeType::target) == 0)
      fail(
          "HeteroStack: no edges lead to {}, so it has no features after the first layer: take the "
          "graph's with_reverses()",
          detail::in_quotes(type.source));
  }
  const LayerSize hidden{options.hidden, options.heads}, last{out_channels, options.heads, false};
  for (size_t layer = 0; layer < layers_.size(); ++layer) {
    for (const EdgeType& type : edge_types) {
      const auto width = [&](const std::string& end) {
        return layer == 0 ? in_channels.at(end) : hidden.width();
      };
      layers_[layer][type] = add_conv(
          architecture, fmt::format("convs.{}.{}", layer, detail::joined(type, "__")),
          {width(type.source), width(type.target)}, layer + 1 < layers_.size() ? hidden : last);
    }
  }
}

detail::ConvByType::mapped_type HeteroStack::add_conv(Architecture architecture,
                                                      const std::string& name, InChannels in,
                                                      const LayerSize& size) {
  const auto attention = [&](auto options) {
    options.heads = size.heads;
    options.concat = size.concat;
    return options;
  };
  switch (architecture) {
    case Architecture::SAGE:
      if (size.heads != 1) fail("sage has no attention, so it cannot have several heads");
      return std::ref(child<SAGEConv>(name, in, size.channels));
    case Architecture::GAT:
      return std::ref(child<GATConv>(name, in, size.channels,
                                     attention(GATConvOptions{.add_self_loops = false})));
    case Architecture::GATv2:
      return std::ref(child<GATv2Conv>(name, in, size.channels,
                                       attention(GATv2ConvOptions{.add_self_loops = false})));
    case Architecture::Transformer:
      return std::ref(
          child<TransformerConv>(name, in, size.channels, attention(TransformerConvOptions())));
    default:
      fail("HeteroStack: {} cannot join two types of nodes: choose sage, gat, gatv2 or transformer",
           to_string(architecture));
  }
}

HeteroFeatures HeteroStack::operator()(const HeteroFeatures& x, const HeteroGraph& graph) {
  const Scope scope(*this);
  for (const auto& [type, conv] : layers_.front()) {
    graph[type];
    detail::features_of("HeteroStack", x, type.target);
  }
  HeteroFeatures h = x;
  for (const auto& layer : layers_) {
    h = detail::convolve(layer, options_.aggr, h, graph, {});
    if (&layer == &layers_.back()) break;
    for (auto& [type, rows] : h)
      rows = dropout(activate(rows, options_.activation), options_.dropout, training());
  }
  return h;
}

}  // namespace edgefuse
