#include <fmt/ranges.h>

#include <edgefuse/bench/workloads.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/datasets/generate.h>
#include <edgefuse/datasets/load.h>
#include <edgefuse/datasets/planetoid.h>

namespace edgefuse {
namespace {

constexpr CitationOptions kPubmedShape{.nodes = 19'717,
                                       .edges = 88'648,
                                       .features = 500,
                                       .nonzeros_per_row = 50,
                                       .classes = 3,
                                       .train = 60};

Dataset named(const std::string& name, Dataset data) {
  data.name = name;
  return data;
}

Dataset read_graph_file(const std::filesystem::path& folder, const std::string& graph) {
  const auto path = folder / (graph + ".npz");
  if (!std::filesystem::exists(path)) {
    fail("{} does not exist: `python benchmarks/workloads.py {} {}` writes it", path.string(),
         folder.string(), graph);
  }
  return named(graph, load_dataset(path));
}

}  // namespace

const std::vector<Workload>& workloads() {
  using enum Architecture;
  constexpr AdamOptions kAdam{.lr = 0.01, .weight_decay = 5e-4};
  const ModelOptions mid_attention{.hidden = 64, .heads = 4, .layers = 3};
  const ModelOptions wide{
      .hidden = 256, .heads = 32, .out_heads = 32, .dropout = 0.4, .activate_output = true};
  static const std::vector<Workload> all{
      {"cora-gcn", "cora", paper_recipe(GCN, "cora")},
      {"cora-gat", "cora", paper_recipe(GAT, "cora")},
      {"pubmed-gat", "pubmed_standin", paper_recipe(GAT, "pubmed")},
      {"pubmed-gat-wide", "pubmed_standin", {GAT, wide, {.lr = 1e-4, .weight_decay = 5e-4}}},
      {"mid-gcn", "mid", {GCN, {.hidden = 256, .layers = 3}, kAdam}},
      {"mid-gat", "mid", {GAT, mid_attention, kAdam}},
      {"mid-gatv2", "mid", {GATv2, mid_attention, kAdam}},
      {"mid-transformer", "mid", {Transformer, mid_attention, kAdam}},
      {"big-gat", "big", {GAT, {.hidden = 8, .heads = 8}, kAdam}},
  };
  return all;
}

const Workload& find_workload(std::string_view name) {
  std::vector<std::string> names;
  for (const Workload& workload : workloads()) {
    if (workload.name == name) return workload;
    names.push_back(workload.name);
  }
  fail("there is no workload '{}': choose from {}", name, fmt::join(names, ", "));
}

Dataset load_workload_data(const Workload& workload, const WorkloadSources& sources) {
  const std::string& graph = workload.graph;
  if (!sources.graphs_dir.empty()) return read_graph_file(sources.graphs_dir, graph);
  if (graph == "mid") return named(graph, power_law_graph({}));
  if (graph == "big") return named(graph, power_law_graph(kRedditShape));

  const PlanetoidOptions where{.data_dir = sources.data_dir};
  if (graph == "cora") {
    if (planetoid_is_local(graph, where)) return planetoid(graph, where);
    return named("generated_cora", citation_graph());
  }
  if (graph == "pubmed_standin") {
    for (const char* name : {"pubmed", "pubmed_standin"}) {
      if (planetoid_is_local(name, where)) return planetoid(name, where);
    }
    return named("generated_pubmed", citation_graph(kPubmedShape));
  }
  fail("the workload {} names the unknown graph '{}'", workload.name, graph);
}

}  // namespace edgefuse
