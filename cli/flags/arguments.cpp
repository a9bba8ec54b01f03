#include "flags/arguments.h"

#include <algorithm>

#include <edgefuse/bench/workloads.h>
#include <edgefuse/core/environment.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/text/numbers.h>
#include <edgefuse/train/checkpoint/run_settings.h>

#include "flags/override_with.h"

namespace edgefuse::cli {

namespace {

double weight_from(const std::string& text) {
  const double weight = detail::read_number(text).with_point;
  if (std::isnan(weight))
    fail(
        "--class-weights: {} is not a number; give balanced, a number for each class, or "
        "CLASS=NUMBER",
        detail::in_quotes(text));
  return weight;
}

std::vector<double> class_weights_from(const std::vector<std::string>& words, const Dataset& data) {
  if (words.size() == 1 && detail::lowercase(words.front()) == "balanced")
    return balanced_class_weights(data);
  const bool by_name = words.front().find('=') != std::string::npos;
  std::vector<double> weights(by_name ? data.num_classes() : 0, 1.0);
  std::vector<std::string> names = data.class_names;
  while (names.size() < weights.size()) names.push_back(std::to_string(names.size()));
  for (const std::string& word : words) {
    if (!by_name) {
      weights.push_back(weight_from(word));
      continue;
    }
    const size_t sign = word.rfind('=');
    if (sign == std::string::npos)
      fail("--class-weights: give CLASS=NUMBER for all or for none, but {} names no class",
           detail::in_quotes(word));
    const auto name = std::ranges::find(names, word.substr(0, sign));
    if (name == names.end())
      fail("--class-weights: there is no class {}", detail::in_quotes(word.substr(0, sign)));
    weights[name - names.begin()] = weight_from(word.substr(sign + 1));
  }
  return weights;
}

}  // namespace

void warn_of_ignored_precisions(Device device, const std::vector<Precision>& asked) {
  const auto is_fp32 = [](Precision precision) { return precision == Precision::Fp32; };
  if (device.is_cuda() || std::ranges::all_of(asked, is_fp32)) return;
  detail::warn("--precision has no effect on the CPU, which always uses fp32");
}

Recipe ModelFlags::recipe(const Dataset& data) const {
  if (embedding && data.task != Task::Link) fail("--embedding is for --task link");
  const Architecture usual = data.preprocessing.known_ids ? Architecture::LightGCN
                             : detail::is_typed(data)     ? Architecture::Transformer
                                                          : Architecture::GAT;
  return over(usual_recipe(architecture.value_or(usual), data));
}

Recipe ModelFlags::over(Recipe usual) const {
  override_with(usual.architecture, architecture);
  if (alpha && usual.architecture != Architecture::APPNP) fail("--alpha is for --model appnp");
  if (hidden && usual.architecture == Architecture::LightGCN)
    fail("lightgcn has no --hidden: its width is --embedding");
  override_with(usual.model.hidden, hidden);
  override_with(usual.model.heads, heads);
  override_with(usual.model.out_heads, out_heads);
  override_with(usual.model.layers, layers);
  override_with(usual.model.dropout, dropout);
  override_with(usual.model.input_dropout, input_dropout);
  override_with(usual.model.aggr, aggr);
  override_with(usual.model.add_self_loops, add_self_loops);
  override_with(usual.model.normalize, normalize);
  override_with(usual.model.negative_slope, negative_slope);
  override_with(usual.model.activate_output, activate_output);
  override_with(usual.model.activation, activation);
  override_with(usual.model.norm, norm);
  override_with(usual.model.jk, jk);
  override_with(usual.model.residual, residual);
  override_with(usual.model.hops, hops);
  override_with(usual.model.alpha, alpha);
  override_with(usual.model.pooling, pooling);
  override_with(usual.embedding, embedding);
  override_with(usual.adam.lr, lr);
  override_with(usual.adam.weight_decay, weight_decay);
  override_with(usual.adam.decoupled_weight_decay, adamw);
  return usual;
}

Dataset BatchFlags::place(const Dataset& data, Device device, bool in_batches) const {
  if (store == Store::Pinned && !device.is_cuda()) fail("--feature-store pinned needs a GPU");
  if (store == Store::Mapped && device.is_cuda() && !in_batches)
    fail(
        "on a GPU, --feature-store mapped needs batches: add --fanout to train, or --batch-size to "
        "predict");
  if (store != Store::Device)
    return data.to(device, store == Store::Pinned ? FeatureStore::Pinned : FeatureStore::Host);
  try {
    return data.to(device);
  } catch (const OutOfMemory& error) {
    throw OutOfMemory(
        fmt::format("{} does not fit: {}. --feature-store pinned keeps its features off the GPU",
                    data.name, error.what()));
  }
}

FitOptions TrainFlags::over(FitOptions usual, const Dataset& data) const {
  override_with(usual.max_epochs, epochs);
  if (epochs) usual.patience = 0;
  override_with(usual.patience, patience);
  override_with(usual.select, select);
  override_with(usual.schedule.decay, schedule);
  override_with(usual.schedule.warmup, warmup);
  override_with(usual.schedule.every, decay_every);
  override_with(usual.schedule.factor, decay_factor);
  override_with(usual.clip_norm, clip_norm);
  if (!class_weights.empty()) usual.class_weights = class_weights_from(class_weights, data);
  override_with(usual.fanout, fanout);
  override_with(usual.hits_k, hits_k);
  override_with(usual.top_k, top_k);
  usual.save_seconds = save_seconds;
  return usual;
}

Dataset Arguments::training_data() const {
  LoadOptions usual{.split_seed = static_cast<uint64_t>(run.seed.value_or(0))};
  if (data.options.task == Task::Link && !model.architecture && !model.hidden && !model.heads)
    usual.id_features = IdFeatures::ForUsersAndItems;
  if (model.architecture == Architecture::LightGCN) usual.id_features = IdFeatures::Always;
  return data.load_to_train(usual, !train.folds);
}

SuiteModel Arguments::own_model() const {
  const Dataset loaded = training_data();
  const Recipe recipe = model.recipe(loaded);
  return {loaded.name + "-" + to_string(recipe.architecture), [loaded] { return Dataset(loaded); },
          std::bind_front(&Recipe::build, recipe), recipe.adam};
}

SuiteModel Arguments::workload(const std::string& name) const {
  const Workload& chosen = find_workload(name);
  return {name,
          std::bind_front(load_workload_data, chosen,
                          WorkloadSources{graphs_dir, data.options.data_dir}),
          std::bind_front(&Recipe::build, chosen.recipe), chosen.recipe.adam};
}

RunFlags RunFlags::resuming(const Settings& saved, const std::set<std::string>& given) const {
  detail::RunSettings run{compile, precision, device != DeviceChoice::Cpu};
  Settings settings = detail::to_settings(run);
  for (auto& [name, value] : settings) {
    if (saved.contains(name) && !given.contains("--" + name.substr(detail::kRunPrefix.size())))
      value = saved.at(name);
  }
  detail::read_settings(settings, run);
  RunFlags resumed = *this;
  resumed.compile = run.compile;
  resumed.precision = run.precision;
  if (given.contains("--device") || !saved.contains("run_device")) return resumed;
  if (!run.on_gpu) resumed.device = DeviceChoice::Cpu;
  if (run.on_gpu && !Device::best().is_cuda())
    detail::warn("the checkpoint was trained on a GPU, and there is none: going on with the CPU");
  return resumed;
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
