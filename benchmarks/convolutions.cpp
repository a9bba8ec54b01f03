// Times an epoch of each convolution, and prints a JSON line for each. convolutions.py runs this
// beside PyG, and describes the workload.
//
//     convolutions [--graphs=1024] [--profile] [NAME...]

#include <algorithm>
#include <cstdio>

#include <fmt/format.h>

#include "support.h"

namespace edgefuse::benchmarks {
namespace {

constexpr int64_t kGraphNodes = 32, kDegree = 8, kWidth = 64, kEdgeWidth = 8, kClasses = 8,
                  kTypes = 8, kHeads = 4;

using Layer = std::unique_ptr<Module>;

template <class T, class... Args>
Layer make(Args&&... args) {
  return std::make_unique<T>(std::forward<Args>(args)...);
}

Layer plain_mlp(const std::vector<int64_t>& widths) { return mlp(widths, {.norm = Norm::None}); }
Layer gine() {
  return make<GINEConv>(mlp({kWidth, kWidth, kWidth}), GINEConvOptions{.edge_dim = kEdgeWidth});
}

const std::vector<std::pair<std::string, Layer (*)()>>& layers() {
  static const std::vector<std::pair<std::string, Layer (*)()>> all{
      {"GCNConv", [] { return make<GCNConv>(kWidth, kWidth); }},
      {"GATConv",
       [] { return make<GATConv>(kWidth, kWidth / kHeads, GATConvOptions{.heads = kHeads}); }},
      {"GATv2Conv",
       [] { return make<GATv2Conv>(kWidth, kWidth / kHeads, GATv2ConvOptions{.heads = kHeads}); }},
      {"TransformerConv",
       [] {
         return make<TransformerConv>(kWidth, kWidth / kHeads,
                                      TransformerConvOptions{.heads = kHeads});
       }},
      {"SAGEConv", [] { return make<SAGEConv>(kWidth, kWidth); }},
      {"GINConv", [] { return make<GINConv>(mlp({kWidth, kWidth, kWidth})); }},
      {"GINEConv", gine},
      {"GraphConv", [] { return make<GraphConv>(kWidth, kWidth); }},
      {"EdgeConv", [] { return make<EdgeConv>(plain_mlp({2 * kWidth, kWidth, kWidth})); }},
      {"SGConv", [] { return make<SGConv>(kWidth, kWidth, SGConvOptions{.hops = 2}); }},
      {"APPNP", [] { return make<APPNP>(10, 0.1); }},
      {"GCN2Conv",
       [] { return make<GCN2Conv>(kWidth, 0.1, GCN2ConvOptions{.theta = 0.5, .layer = 1}); }},
      {"ChebConv", [] { return make<ChebConv>(kWidth, kWidth, 3); }},
      {"PNAConv",
       [] {
         return make<PNAConv>(kWidth, kWidth, std::vector<int64_t>(2 * kDegree + 1, 1),
                              PNAConvOptions{.edge_dim = kEdgeWidth});
       }},
      {"RGCNConv",
       [] { return make<RGCNConv>(kWidth, kWidth, kTypes, RGCNConvOptions{.num_bases = 4}); }},
      {"NNConv",
       [] { return make<NNConv>(kWidth, kWidth, plain_mlp({kEdgeWidth, 32, kWidth * kWidth})); }},
      {"GatedGraphConv", [] { return make<GatedGraphConv>(kWidth, 2); }},
      {"ResGatedGraphConv", [] { return make<ResGatedGraphConv>(kWidth, kWidth); }},
      {"GPSConv", [] { return make<GPSConv>(kWidth, gine(), GPSConvOptions{.heads = kHeads}); }},
      {"MeshGraphBlock", [] { return make<MeshGraphBlock>(kWidth); }}};
  return all;
}

class TwoLayers : public GraphModule {
 public:
  explicit TwoLayers(Layer (*layer)())
      : convs_{&child("convs.0", layer()), &child("convs.1", layer())} {}

  Tensor forward(const Tensor& x, const Graph& graph, const Tensor& /*edge_weight*/,
                 const Tensor& edge_attr, const Membership& batch) override {
    const Tensor first = input_(x);
    Tensor h = first, e = edge_attr;
    for (Module* conv : convs_) {
      if (auto* gcn2 = dynamic_cast<GCN2Conv*>(conv)) {
        h = (*gcn2)(h, first, graph);
      } else if (auto* block = dynamic_cast<MeshGraphBlock*>(conv)) {
        const auto [nodes, edges] = block->update({h, e}, graph);
        h = nodes;
        e = edges;
      } else {
        h = (*conv)(h, graph, {}, e, batch);
      }
      h = relu(h);
    }
    return output_(h);
  }

 private:
  Linear& input_ = child<Linear>("input", kWidth, kWidth);
  std::array<Module*, 2> convs_;
  Linear& output_ = child<Linear>("output", kWidth, kClasses);
};

Dataset data_for(const std::string& layer, int64_t graphs) {
  const int64_t nodes = graphs * kGraphNodes, edges = nodes * kDegree;
  std::vector<int64_t> ends(2 * edges), types(edges), owners(nodes);
  for (int64_t edge = 0; edge < edges; ++edge) {
    const int64_t target = edge / kDegree, mixed = edge * 2654435761 >> 7;
    owners[target] = target / kGraphNodes;
    ends[edge] =
        owners[target] * kGraphNodes + (target + 1 + mixed % (kGraphNodes - 1)) % kGraphNodes;
    ends[edges + edge] = target;
    types[edge] = mixed / kGraphNodes % kTypes;
  }
  Dataset data{.name = "small graphs",
               .x = randn({nodes, kWidth}),
               .graph = Graph(tensor(ends, {2, edges}), nodes),
               .y = (rand({nodes}) * kClasses).to(DType::Int64),
               .train = 2 * arange(nodes / 2),
               .val = 2 * arange(nodes / 2) + 1,
               .batch = {tensor(owners), graphs}};
  if (layer == "RGCNConv") data.edge_attr = tensor(types);
  if (layer == "MeshGraphBlock") data.edge_attr = randn({edges, kWidth});
  if (layer == "GINEConv" || layer == "PNAConv" || layer == "NNConv" || layer == "GPSConv")
    data.edge_attr = randn({edges, kEdgeWidth});
  return data;
}

void print_profile(Layer (*layer)(), const Dataset& data) {
  TwoLayers model(layer);
  model.to(data.device());
  Adam adam(model.parameters());
  auto step = compile([&] { return train_step(model, adam, data); }, {.prune = false});
  Profiler profiler(data.device(), {.schedule = {.warmup = 3, .active = 3}});
  for (int i = 0; i < 6; ++i) {
    step().item();
    profiler.step();
  }
  fmt::print(stderr, "{}", profiler.stop().table({.group_by = GroupBy::Shapes}));
}

bool run(Device device, const Words& arguments) {
  int64_t graphs = 1024;
  bool profiles = false;
  Words names;
  for (const std::string& word : arguments) {
    if (word.starts_with("--graphs=")) {
      graphs = static_cast<int64_t>(scale_named(word.substr(word.find('=') + 1)));
    } else if (word == "--profile") {
      profiles = true;
    } else if (std::ranges::count(layers(), word, &std::pair<std::string, Layer (*)()>::first) >
               0) {
      names.push_back(word);
    } else {
      throw Error(fmt::format("there is no layer '{}'", word));
    }
  }
  for (const auto& [name, layer] : layers()) {
    if (!names.empty() && std::ranges::count(names, name) == 0) continue;
    const Dataset data = data_for(name, graphs).to(device);
    const EpochCost cost =
        bench_epoch([build = layer] { return make<TwoLayers>(build); }, {}, data,
                    {.compile = {.prune = false, .fullgraph = true}, .seconds = 0.2});
    fmt::print(R"({{"layer": "{}", "epoch_ms": {:.4f}, "peak_mib": {}, "kernels": {}}})"
               "\n",
               name, cost.epoch_ms, cost.peak_bytes >> 20, cost.kernels);
    std::fflush(stdout);
    if (profiles) print_profile(layer, data);
  }
  return true;
}

}  // namespace
}  // namespace edgefuse::benchmarks

int main(int argc, char** argv) {
  return edgefuse::benchmarks::run_check(argc, argv, edgefuse::benchmarks::run);
}
