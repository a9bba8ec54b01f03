#include <algorithm>

#include <fmt/ranges.h>

#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/environment.h>
#include <edgefuse/core/tensor_impl.h>
#include <edgefuse/datasets/detail/files.h>
#include <edgefuse/layers/models/model_settings.h>
#include <edgefuse/train/checkpoint/resume.h>
#include <edgefuse/train/checkpoint/run_settings.h>

namespace edgefuse::detail {
namespace {

bool may_change(const std::string& setting, const Checkpoint& run) {
  if (setting == "hits_k") return run.settings.at("select") != to_string(Select::Hits);
  return setting == "epochs" || setting == "patience" || setting.starts_with(kRunPrefix);
}

}  // namespace

std::string checksum_of(const Dataset& data) {
  const NoGrad no_grad;
  uint32_t sum = 0;
  for (const Tensor& part :
       {data.x, data.graph.sources().index(), data.graph.targets().index(), data.labels(),
        data.train, data.val, data.edge_weight, data.edge_attr, data.pairs,
        data.labels_graphs() ? data.batch.index() : Tensor(), data.node_time, data.edge_time}) {
    if (!part.defined()) continue;
    const Tensor host = part.to(Device::cpu()).contiguous();
    sum = checksum(
        {address_as<char>(host), static_cast<size_t>(host.numel() * size_of(host.dtype()))}, sum);
  }
  return fmt::format("{:08x}", sum);
}

std::vector<int64_t> places_in(const Module& model, const Optimizer& optimizer) {
  const std::vector<Tensor> own = model.parameters();
  std::vector<int64_t> places;
  for (const Tensor& tensor : optimizer.parameters()) {
    const auto place =
        std::ranges::find(own, &tensor.impl(), [](const Tensor& other) { return &other.impl(); });
    if (place == own.end())
      fail("fit: the optimiser's tensor {} is not one of this model's parameters()", places.size());
    places.push_back(place - own.begin());
  }
  return places;
}

Checkpoint describe_run(const Module& model, const Optimizer& optimizer, const Dataset& data,
                        const FitOptions& options, Select select) {
  Settings settings = settings_of(model);
  settings.insert(optimizer.settings().begin(), optimizer.settings().end());
  settings.merge(to_settings({options.compile, precision(), data.device().is_cuda()}));
  settings.insert(
      {{"optimizer_parameters", fmt::to_string(fmt::join(places_in(model, optimizer), ","))},
       {"epochs", fmt::to_string(options.max_epochs)},
       {"patience", fmt::to_string(options.patience)},
       {"select", to_string(select)},
       {"clip_norm", fmt::to_string(options.clip_norm)},
       {"class_weights", fmt::format("{}", fmt::join(options.class_weights, ","))},
       {"schedule", to_string(options.schedule.decay)},
       {"warmup", fmt::to_string(options.schedule.warmup)},
       {"decay_every", fmt::to_string(options.schedule.every)},
       {"decay_factor", fmt::to_string(options.schedule.factor)},
       {"fanout", fmt::format("{}", fmt::join(options.fanout, ","))},
       {"batch_size", fmt::to_string(options.batch_size)},
       {"hits_k", fmt::to_string(options.hits_k)},
       {"edge_weights", fmt::format("{:d}", data.edge_weight.defined())}});
  for (const auto& [name, note] : options.notes) {
    if (name.empty()) fail("fit: the note needs a name: {}", in_quotes(note));
    if (settings.emplace(name, note).first->second != note)
      warn(fmt::format("the note {} is not kept, as a setting has that name", in_quotes(name)));
  }
  return {.settings = std::move(settings),
          .task = data.task,
          .class_names = data.class_names,
          .preprocessing = data.preprocessing,
          .progress = {.data_checksum = checksum_of(data)}};
}

void check_resumable(const Checkpoint& saved, const Checkpoint& run) {
  if (saved.progress.data_checksum != run.progress.data_checksum) {
    fail(
        "cannot resume: the features, edges, labels or split differ from those that the checkpoint "
        "was trained on");
  }
  for (const auto& [name, value] : run.settings) {
    const auto then = saved.settings.find(name);
    // A model leaves these out unless it has them. Others are missing only from older files.
    if (then == saved.settings.end() && (name == "norm" || name == "jk" || name == "residual"))
      fail("cannot resume with {} {}: the checkpoint was trained without", name, in_quotes(value));
    if (then == saved.settings.end() || then->second == value || may_change(name, run)) continue;
    fail("cannot resume with {} {}: the checkpoint was trained with {}", name, in_quotes(value),
         in_quotes(then->second));
  }
}

}  // namespace edgefuse::detail
