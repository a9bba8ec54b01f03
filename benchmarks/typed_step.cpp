// Training steps on sampled batches of a generated graph of ogbn-mag's shape, and on a large
// embedding.
//
//     typed_step mag [BATCHES.safetensors]   SAGE and HGT; also saves batches for typed_step.py
//     typed_step embedding                   256 ids in tables of growing size

#include <fmt/format.h>

#include <edgefuse/core/io/safetensors.h>
#include <edgefuse/train/time_calls.h>

#include "support.h"

namespace edgefuse::benchmarks {
namespace {

constexpr int64_t kWidth = 128, kClasses = 349, kBatchSize = 1024, kBatches = 8;

const std::map<std::string, int64_t> kCounts{
    {"author", 1'134'649}, {"field", 59'965}, {"institution", 8'740}, {"paper", 736'389}};

// Squaring a uniform number gives the low numbers most of the edges.
HeteroGraph mag_like(Device device) {
  const auto ends = [&](const std::string& type, int64_t count) {
    const Tensor share = rand({count}, {DType::Float64, device});
    return (share * share * kCounts.at(type)).to(DType::Int32);
  };
  HeteroEdgeValues edges;
  for (const auto& [type, count] : {std::pair{EdgeType{"author", "at", "institution"}, 1'043'998},
                                    {{"author", "writes", "paper"}, 7'145'660},
                                    {{"paper", "cites", "paper"}, 5'416'271},
                                    {{"paper", "about", "field"}, 7'505'078}})
    edges[type] = stack({ends(type.source, count), ends(type.target, count)});
  return HeteroGraph(edges, {kCounts.begin(), kCounts.end()}).with_reverses();
}

struct TypedModel : Module {
  TypedModel(bool attends, const std::vector<EdgeType>& types) {
    std::map<std::string, int64_t> widths;
    for (const auto& [type, count] : kCounts) widths[type] = kWidth;
    if (!attends)
      sage = &child<HeteroStack>("sage", Architecture::SAGE, widths, kWidth, types,
                                 HeteroStackOptions{.hidden = kWidth});
    for (int layer = 0; attends && layer < 2; ++layer)
      hgt.push_back(&child<HGTConv>(fmt::format("hgt.{}", layer), widths, kWidth, types,
                                    HGTConvOptions{.heads = 4}));
  }

  Tensor at_seeds(HeteroFeatures h, const HeteroBatch& batch) {
    if (sage != nullptr) h = (*sage)(h, batch.graph);
    for (HGTConv* layer : hgt) h = (*layer)(h, batch.graph);
    return head(h.at("paper").rows(batch.seeds));
  }

  HeteroStack* sage = nullptr;
  std::vector<HGTConv*> hgt;
  Linear& head = child<Linear>("head", kWidth, kClasses);
};

void save_batches(const HeteroSampler& sampler, const Tensor& seeds, const std::string& file) {
  TensorFile saved;
  for (int64_t number = 0; number < kBatches; ++number) {
    const HeteroBatch batch = sampler.sample("paper", {seeds.select(0, number)}, number);
    for (const auto& [type, nodes] : batch.nodes)
      saved.tensors[fmt::format("{}/{}", number, type)] = nodes;
    for (const auto& [type, edges] : batch.graph.relations())
      saved.tensors[fmt::format("{}/{}", number, to_string(type))] = edges.edge_index();
  }
  for (const auto& [type, count] : kCounts) saved.metadata[type] = std::to_string(count);
  write_safetensors(file, saved);
}

bool time_mag(Device device, const Words& words) {
  set_precision(Precision::Tf32);
  const HeteroGraph graph = mag_like(device);
  HeteroFeatures x;
  for (const auto& [type, count] : kCounts) x[type] = rand({count, kWidth}, {.device = device});
  const int64_t papers = kCounts.at("paper");
  const Tensor y = randint(0, kClasses, {papers}).to(device);
  const Tensor seeds =
      randperm(papers, device).slice(0, 0, kBatches * kBatchSize).reshape({kBatches, kBatchSize});
  const HeteroSampler sampler(graph, {.fanout = {15, 10}});
  if (words.size() > 1) save_batches(sampler, seeds, words[1]);

  print_header(device, "A step, sampling included", {"Model", "ms", "Launches", "Compilations"});
  bool compiles_once = true;
  for (const bool attends : {false, true}) {
    TypedModel model(attends, graph.edge_types());
    model.to(device);
    Adam adam(model.parameters());
    auto step = compile(
        [&](const Tensor& own) {
          const HeteroBatch batch = sampler.sample("paper", {own});
          adam.zero_grad();
          cross_entropy(model.at_seeds(batch.rows_of(x), batch), y.rows(own)).backward();
          adam.step();
        },
        {.dynamic = Dynamic::On, .fullgraph = true});
    const auto all = [&] {
      for (int64_t number = 0; number < kBatches; ++number) step(seeds.select(0, number));
      device.synchronize();
    };
    all();
    const double ms = detail::time_calls(device.is_cuda() ? 9 : 1, 0, all).median_ms() / kBatches;
    print_row({attends ? "hgt" : "sage", fmt::format("{:.2f}", ms),
               fmt::to_string(step.report().kernels.size()),
               fmt::to_string(step.report().compilations)});
    compiles_once = compiles_once && step.report().compilations == 1;
  }
  return compiles_once;
}

double ms_a_step(Device device, int64_t rows, bool sparse, Mode mode) {
  Embedding table(rows, 64, {.sparse = sparse});
  table.to(device);
  Adam adam(table.parameters());
  const Tensor ids = randint(0, rows, {256}).to(device);
  auto step = compile(
      [&](const Tensor& own) {
        adam.zero_grad();
        sin(table(own)).sum().backward();
        adam.step();
      },
      {.mode = mode});
  return detail::time_calls(11, 0, [&] { step(ids), device.synchronize(); }).median_ms();
}

bool run(Device device, const Words& words) {
  if (!words.empty() && words[0] == "mag") return time_mag(device, words);
  if (words != Words{"embedding"}) throw Error("give mag [BATCHES.safetensors], or embedding");
  print_header(device, "A step of Adam on 256 ids, in ms",
               {"Rows", "Dense, compiled", "Sparse, eager", "Sparse, compiled"});
  for (const int64_t rows : {10'000, 1'000'000}) {
    const auto cell = [&](bool sparse, Mode mode) {
      return fmt::format("{:.3f}", ms_a_step(device, rows, sparse, mode));
    };
    print_row({fmt::to_string(rows), cell(false, Mode::Captured), cell(true, Mode::Eager),
               cell(true, Mode::Captured)});
  }
  return true;
}

}  // namespace
}  // namespace edgefuse::benchmarks

int main(int argc, char** argv) {
  return edgefuse::benchmarks::run_check(argc, argv, edgefuse::benchmarks::run);
}
