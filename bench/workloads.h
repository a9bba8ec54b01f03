#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <edgefuse/datasets/dataset.h>
#include <edgefuse/datasets/generate.h>
#include <edgefuse/train/recipe.h>

namespace edgefuse {

/// The graph "big". The defaults of PowerLawOptions are the graph "mid".
inline constexpr PowerLawOptions kRedditShape{.nodes = 232'965,
                                              .pairs = 57'307'946,
                                              .features = 602,
                                              .classes = 41,
                                              .skew = 1.44,
                                              .train_share = 0.66,
                                              .val_share = 0.10};

/// A model on a graph, which edgefuse and its peers are timed on.
struct Workload {
  std::string name;
  std::string graph;  ///< "cora", "pubmed_standin", "mid" or "big".
  Recipe recipe;
};

/// All of them, smallest first. benchmarks/workloads.json gives PyG the same.
const std::vector<Workload>& workloads();

/// The workload of that name. Throws if there is none.
const Workload& find_workload(std::string_view name);

/// Where load_workload_data() looks before it generates a graph.
struct WorkloadSources {
  /// Holds GRAPH.npz for each graph, as benchmarks/workloads.py writes them.
  std::filesystem::path graphs_dir;
  /// Where to look for Planetoid files if there is no `graphs_dir`. If empty, EDGEFUSE_DATA.
  std::filesystem::path data_dir;
};

/// A workload's data, on the CPU: from `graphs_dir` if that is given, else real data if it is on
/// this machine, else a generated graph of the same shape, whose name says so. Never downloads.
Dataset load_workload_data(const Workload& workload, const WorkloadSources& sources = {});

}  // namespace edgefuse
