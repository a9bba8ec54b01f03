// Training in batches on a generated graph of ogbn-products' size.
//
//     sampled_epoch save FILE.h5              writes the graph
//     sampled_epoch train FILE.h5 [sage|gat]  times epochs; SAGE's must take under 0.6 s
//     sampled_epoch stores FILE.h5            a batch, wherever the features may lie
//     sampled_epoch sample FILE.h5 THREADS    ms and edges a batch on the CPU, for sampler.py

#include <algorithm>

#include <fmt/format.h>

#include <edgefuse/train/time_calls.h>

#include "support.h"

namespace edgefuse::benchmarks {
namespace {

constexpr int64_t kNodes = 2'400'000;
constexpr int64_t kBatchSize = 1024;
constexpr int kEpochs = 5;

NeighborOptions fanout() { return {.fanout = {15, 10, 5}}; }

// The skew gives about that set's largest degree, 17,481.
Dataset products_like() {
  return power_law_graph({.nodes = kNodes,
                          .pairs = 62'000'000,
                          .features = 100,
                          .classes = 47,
                          .skew = 1.656,
                          .train_share = 196'000.0 / kNodes,
                          .val_share = 39'000.0 / kNodes});
}

// The kernel that gathers features also applies their dropout, and writes nothing else.
Words shares_of(const Profile& profile) {
  double sampling = 0, gathering = 0, total = 0;
  for (const Average& row : profile.averages({.group_by = GroupBy::Shapes, .rows = 0})) {
    const double time = profile.device.is_cuda() ? row.self_gpu_us : row.self_cpu_us;
    total += time;
    if (row.name == "sample") sampling += time;
    if (row.name == "fused_mul" && row.shapes.ends_with(", 100]")) gathering += time;
  }
  Words shares;
  for (const double time : {sampling, gathering, total - sampling - gathering})
    shares.push_back(fmt::format("{:.0f}%", 100 * time / total));
  return shares;
}

double seconds_an_epoch(const Dataset& data, const NeighborSampler& sampler, bool attends) {
  manual_seed(0);
  reset_peak_bytes(data.device());
  ConvStack model(attends ? Architecture::GAT : Architecture::SAGE, 100, 47,
                  {.hidden = attends ? 64 : 256, .heads = attends ? 4 : 1, .layers = 3});
  model.to(data.device());
  Adam adam(model.parameters(), {.lr = 0.003});
  auto step = compile(
      [&](const Tensor& seeds) {
        const NeighborBatch batch = sampler.sample(seeds);
        const Tensor outputs = model(data.x.rows(batch.nodes), batch.graph).rows(batch.seeds);
        adam.zero_grad();
        cross_entropy(outputs, data.y.rows(seeds)).backward();
        adam.step();
      },
      {.dynamic = Dynamic::On, .fullgraph = true});
  const int64_t count = data.train.numel();
  const auto epoch = [&] {
    const Tensor dealt = data.train.rows(randperm(count, data.device()));
    for (int64_t first = 0; first < count; first += kBatchSize)
      step(dealt.slice(0, first, std::min(first + kBatchSize, count)));
    data.device().synchronize();
  };
  epoch();
  const double seconds = detail::time_calls(kEpochs, 0, epoch).median_ms() / 1e3;

  Profiler profiler(data.device(), {.schedule = {.warmup = 2, .active = 8}});
  for (int64_t first = 0; first < 10 * kBatchSize; first += kBatchSize) {
    step(data.train.slice(0, first, first + kBatchSize));
    profiler.step();
  }
  const Profile profile = profiler.stop();
  fmt::print(stderr, "{}", profile.table({.group_by = GroupBy::Shapes}));
  const Words shares = shares_of(profile);
  print_row({to_string(model.architecture()), fmt::format("{:.3f}", seconds), shares[0], shares[1],
             shares[2], fmt::to_string(step.report().compilations),
             fmt::to_string(step.report().captures),
             mebibytes(static_cast<double>(device_stats(data.device()).peak_bytes))});
  return seconds;
}

void time_feature_stores(Device device, const std::string& file) {
  constexpr int64_t kBatches = 16;
  set_precision(Precision::Tf32);
  Dataset mapped = load_dataset(file, {.map_features = true}).to(device, FeatureStore::Host);
  mapped.train = mapped.train.slice(0, 0, kBatches * kBatchSize);
  mapped.val = mapped.test = {};
  print_header(device, "SAGE through fit()", {"Features", "ms a batch"});
  for (const auto& [name, store] : {std::pair{"device", FeatureStore::Device},
                                    {"pinned", FeatureStore::Pinned},
                                    {"mapped", FeatureStore::Host}}) {
    GraphSAGE model(100, 47, {.hidden = 256, .layers = 3});
    model.to(device);
    Adam adam(model.parameters(), {.lr = 0.003});
    const FitResult run =
        fit(model, adam, mapped.to(device, store), {.max_epochs = 3, .fanout = fanout().fanout});
    print_row({name, fmt::format("{:.1f}", run.epoch_ms / kBatches)});
  }
}

void time_the_cpu_sampler(const std::string& file, int threads) {
  const Dataset data = load_dataset(file, {.map_features = true});
  set_num_threads(threads);
  const NeighborLoader loader(NeighborSampler(data.graph, fanout()), data.train,
                              {.threads = threads});
  loader.for_each(0, [](const NeighborBatch&) {});
  int64_t edges = 0;
  const Stopwatch stopwatch;
  loader.for_each(1, [&](const NeighborBatch& batch) { edges += batch.graph.num_edges(); });
  fmt::print("{} {}\n", stopwatch.milliseconds() / static_cast<double>(loader.num_batches()),
             edges / loader.num_batches());
}

bool time_training(Device device, const std::string& file, const Words& words) {
  for (const std::string& word : words) {
    if (word != "sage" && word != "gat")
      throw Error(fmt::format("'{}' is neither sage nor gat", word));
  }
  set_precision(Precision::Tf32);
  const Dataset data = load_dataset(file, {.map_features = true}).to(device);
  const NeighborSampler sampler(data.graph, fanout());
  print_header(
      device,
      fmt::format("{} edges, {} training nodes", data.graph.num_edges(), data.train.numel()),
      {"Model", "Epoch, s", "Sampling", "Gathering", "The rest", "Compilations", "Captures",
       "Peak MiB"});
  bool met = true;
  for (const std::string& word : words)
    met = (seconds_an_epoch(data, sampler, word == "gat") < 0.6 || word == "gat") && met;
  return met;
}

bool run(Device device, const Words& words) {
  const std::string action = words.size() >= 2 ? words[0] : "";
  if (action == "train")
    return time_training(device, words[1],
                         words.size() > 2 ? Words{words[2]} : Words{"sage", "gat"});
  if (action == "save") {
    save_dataset(products_like(), words[1]);
  } else if (action == "stores") {
    time_feature_stores(device, words[1]);
  } else if (action == "sample" && words.size() == 3) {
    time_the_cpu_sampler(words[1], std::stoi(words[2]));
  } else {
    throw Error(
        "give save FILE.h5, train FILE.h5 [sage|gat], stores FILE.h5, or sample FILE.h5 THREADS");
  }
  return true;
}

}  // namespace
}  // namespace edgefuse::benchmarks

int main(int argc, char** argv) {
  return edgefuse::benchmarks::run_check(argc, argv, edgefuse::benchmarks::run);
}
