#include <edgefuse/serving.h>

#include "layers/cases.h"

namespace edgefuse::testing {
namespace {

template <class Layer>
LayerCase on_shop(const std::shared_ptr<Layer>& layer) {
  return {layer, [layer](const LayerInputs& in) {
            const HeteroGraph graph({{{"user", "buys", "item"}, in["buys"]},
                                     {{"item", "near", "item"}, in["near"]},
                                     {{"item", "rev_buys", "user"},
                                      stack({in["buys"].select(0, 1), in["buys"].select(0, 0)})}},
                                    {{"user", 3}, {"item", 4}});
            const HeteroFeatures out =
                (*layer)({{"user", in["user"]}, {"item", in["item"]}}, graph);
            return std::vector{out.at("item"), out.at("user")};
          }};
}

LayerCase with_types(const RGATConvOptions& options) {
  const auto conv = std::make_shared<RGATConv>(3, 2, 3, options);
  return {conv, [conv](const LayerInputs& in) {
            return std::vector{(*conv)(in["x"], in.graph, in["types"])};
          }};
}

}  // namespace

std::map<std::string, LayerCase> typed_cases() {
  const std::map<std::string, int64_t> widths{{"user", 2}, {"item", 4}};
  const std::vector<EdgeType> types{
      {"user", "buys", "item"}, {"item", "near", "item"}, {"item", "rev_buys", "user"}};
  const auto hetero = std::make_shared<HeteroConv>(Aggregation::Max);
  hetero->add<SAGEConv>(types[0], InChannels(2, 4), 3);
  hetero->add<GCNConv>(types[1], 4, 3);
  hetero->add<GraphConv>(types[2], InChannels(4, 2), 3);
  const auto stack_of = [&](Architecture architecture, int64_t outputs,
                            const HeteroStackOptions& options) {
    return on_shop(std::make_shared<HeteroStack>(architecture, widths, outputs, types, options));
  };
  const auto light = std::make_shared<LightGCN>(6, 3, 2);
  return {{"hetero_max", on_shop(hetero)},
          {"to_hetero_sage", stack_of(Architecture::SAGE, 2, {.hidden = 3})},
          {"to_hetero_gat", stack_of(Architecture::GAT, 3, {.hidden = 2, .heads = 2})},
          {"hgt", on_shop(std::make_shared<HGTConv>(widths, 4, types, HGTConvOptions{.heads = 2}))},
          {"rgat", with_types({.heads = 2})},
          {"rgat_bases", with_types({.num_bases = 2, .heads = 2, .concat = false})},
          {"light_gcn", {light, [light](const LayerInputs& in) {
                           return std::vector{(*light)({}, Graph(in["one_way"], 6))};
                         }}}};
}

}  // namespace edgefuse::testing
