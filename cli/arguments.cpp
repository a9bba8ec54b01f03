#include "arguments.h"

#include <algorithm>

#include <edgefuse/core/environment.h>
#include <edgefuse/datasets/load.h>
#include <edgefuse/profile/workloads.h>

namespace edgefuse::cli {

const Choices<Architecture>& architectures() {
  static const Choices<Architecture> choices{{"gat", Architecture::GAT},
                                             {"gcn", Architecture::GCN},
                                             {"gatv2", Architecture::GATv2},
                                             {"transformer", Architecture::Transformer},
                                             {"sage", Architecture::SAGE}};
  return choices;
}

void warn_of_ignored_precisions(Device device, const std::vector<Precision>& asked) {
  const auto is_fp32 = [](Precision precision) { return precision == Precision::Fp32; };
  if (device.is_cuda() || std::ranges::all_of(asked, is_fp32)) return;
  detail::warn("--precision has no effect on the CPU, which always uses fp32");
}

Dataset DataFlags::load() const {
  return load_dataset(
      dataset.empty() ? "cora" : dataset,
      {.data_dir = data_dir, .normalize_features = normalize_features, .undirected = undirected});
}

Recipe ModelFlags::recipe(const Dataset& data) const {
  const Recipe paper = paper_recipe(architecture, data.name);
  return {architecture,
          {.hidden = hidden.value_or(paper.model.hidden),
           .heads = heads.value_or(paper.model.heads),
           .out_heads = out_heads.value_or(paper.model.out_heads),
           .layers = layers.value_or(paper.model.layers),
           .dropout = dropout.value_or(paper.model.dropout),
           .activate_output = activate_output},
          {.lr = lr.value_or(paper.adam.lr),
           .weight_decay = weight_decay.value_or(paper.adam.weight_decay)}};
}

SuiteModel Arguments::own_model() const {
  const Dataset loaded = data.load();
  const Recipe recipe = model.recipe(loaded);
  return {loaded.name + "-" + name_of(model.architecture, architectures()),
          [loaded] { return Dataset(loaded); }, std::bind_front(&Recipe::build, recipe),
          recipe.adam};
}

SuiteModel Arguments::workload(const std::string& name) const {
  const Workload& chosen = find_workload(name);
  return {name,
          std::bind_front(load_workload_data, chosen, WorkloadSources{graphs_dir, data.data_dir}),
          std::bind_front(&Recipe::build, chosen.recipe), chosen.recipe.adam};
}

Device RunFlags::start() const {
  set_precision(precision);
  if (clear_cache) clear_kernel_cache();
  if (threads) set_num_threads(*threads);
  Device chosen = Device::cpu();
  if (device == DeviceChoice::Auto) chosen = Device::best();
  if (device == DeviceChoice::Cuda) chosen = Device::cuda();
  warn_of_ignored_precisions(chosen, {precision});
  return chosen;
}

}  // namespace edgefuse::cli
