#include "trained_model.h"

#include <edgefuse/core/creation.h>
#include <edgefuse/core/environment.h>
#include <edgefuse/layers/models/model_settings.h>
#include <edgefuse/layers/models/model_traits.h>
#include <edgefuse/train/checkpoint/checkpoint.h>
#include <edgefuse/train/epochs/dataset_function.h>
#include <edgefuse/train/epochs/sampled_outputs.h>

namespace edgefuse::cli {
namespace {

Renames renames_from(const std::vector<std::string>& words) {
  Renames renames;
  for (const std::string& word : words) {
    const size_t sign = word.find('=');
    if (sign == std::string::npos || sign == 0)
      fail("--rename takes OLD=NEW, not {}", detail::in_quotes(word));
    renames.emplace_back(word.substr(0, sign), word.substr(sign + 1));
  }
  return renames;
}

void check_flags_agree(const ModelFlags& flags, const ConvStack& model) {
  if (flags.architecture && flags.architecture != model.architecture()) {
    fail("the checkpoint's model is {}, not {}", to_string(model.architecture()),
         to_string(*flags.architecture));
  }
  const Recipe recipe = flags.over({model.architecture(), model.options()});
  if (flags.embedding && *flags.embedding != model.out_channels())
    fail("the checkpoint's model gives {} outputs, not {}", model.out_channels(), *flags.embedding);
  const Settings saved = detail::settings_of(model);
  for (const auto& [name, value] : detail::settings_of(ConvStack(
           recipe.architecture, model.in_channels(), model.out_channels(), recipe.model))) {
    const std::string own = saved.contains(name) ? saved.at(name) : "unset";
    if (own != value) fail("the checkpoint's {} is {}, not {}", name, own, value);
  }
}

ArrayView view_of(const Tensor& values) {
  return values.defined() ? ArrayView(values.data<float>(), values.size(0),
                                      values.dim() > 1 ? values.size(1) : 1)
                          : ArrayView();
}

}  // namespace

ModelHints hints_from(const TrainedFlags& files, const ModelFlags& flags) {
  return {
      flags.architecture,   flags.hidden,     flags.heads,           flags.out_heads,
      flags.layers,         flags.activation, flags.activate_output, renames_from(files.renames),
      flags.hops,           flags.alpha,      flags.pooling,         flags.aggr,
      flags.add_self_loops, flags.normalize,  flags.negative_slope,  files.sample,
      flags.norm,           flags.jk,         flags.residual};
}

TrainedModel::TrainedModel(const TrainedFlags& files, const ModelFlags& flags) {
  if (files.checkpoint.empty() && files.weights.empty())
    fail("name the model, with --checkpoint FILE.h5 or --weights FILE.safetensors");
  if (files.checkpoint.empty()) {
    model = load_model(files.weights, hints_from(files, flags));
    if (model->in_channels() == 0 && model->architecture() == Architecture::Exported)
      fail(
          "{} is not a model of x and edge_index with one output for nodes: give its tensors with "
          "--inputs",
          files.weights);
  } else {
    const Checkpoint saved = load_checkpoint(files.checkpoint);
    model = detail::concerning(files.checkpoint, [&] { return saved.model(); });
    check_flags_agree(flags, *model);
    data_checksum = saved.progress.data_checksum;
  }
  metadata = detail::concerning(files.weights + files.checkpoint,
                                [&] { return detail::metadata_of(*model); });
}

LoadOptions TrainedModel::load_options() const {
  // Only exports of format 1 have a task and no preprocessing.
  if (!metadata.preprocessing && metadata.task) return {.scale_features = false, .version = 1};
  if (!metadata.preprocessing) return {.scale_features = false};
  LoadOptions options = *metadata.preprocessing;
  if (!options.encoding) return options;
  options.columns.label = {"none"};  // Whatever that column or file now holds.
  if (metadata.task == Task::Link) options.columns.time = {"none"};  // It only split the edges.
  if (model->options().edge_dim > 0) return options;
  options.encoding->edges.clear();
  if (!model->options().needs_edge_weights) options.columns.weight = "none";
  return options;
}

void TrainedModel::fit_to(Dataset& data) const {
  if (data.num_features() != model->in_channels())
    fail("{} has {} features, but the model takes {}", data.name, data.num_features(),
         model->in_channels());
  const int64_t edge_dim = model->options().edge_dim;
  if (!data.edge_attr.defined() && data.edge_weight.defined())
    data.edge_attr = data.edge_weight.unsqueeze(1);
  if (const int64_t given = data.edge_attr.defined() ? data.edge_attr.size(1) : 0;
      edge_dim > 0 && given != edge_dim) {
    fail("{} has {} edge features, but the model takes {}", data.name, given, edge_dim);
  }
  const bool needs_weights = model->options().needs_edge_weights;
  if (needs_weights && !data.edge_weight.defined())
    fail("{} has no edge weights, but the model was trained with them", data.name);
  // Weights from elsewhere do not say whether training had any.
  const bool can_read_weights = detail::reads_edge_weights(model->architecture());
  const bool reads_weights = needs_weights || (!metadata.task && can_read_weights);
  if (can_read_weights && !reads_weights && data.edge_weight.defined()) {
    detail::warn("the model was trained without edge weights, so it does not read them");
  } else if (!metadata.preprocessing && data.edge_attr.defined() && edge_dim == 0 &&
             !(reads_weights && data.edge_weight.defined())) {
    detail::warn("the model does not read the edges' weights or features");
  }
  if (edge_dim == 0) data.edge_attr = {};
  if (!reads_weights) data.edge_weight = {};
}

PredictorOptions TrainedModel::predictor_options(bool edge_weights) const {
  return {.edge_weights = model->options().needs_edge_weights ||
                          (edge_weights && detail::reads_edge_weights(model->architecture())),
          .edge_features = model->options().edge_dim};
}

Tensor TrainedModel::outputs(const Dataset& data, const CompileOptions& options,
                             const std::string& kernels) const {
  model->to(data.device());
  if (data.is_timed()) return detail::predict_by_time(*model, data, 1024, options);
  try {
    if (kernels.empty())
      return detail::DatasetFunction(
          data, [&](const Dataset& seen) { return predict(*model, seen); }, options)();
  } catch (const OutOfMemory& error) {
    throw OutOfMemory(
        fmt::format("{} does not fit in one pass: {}. --batch-size 1024 goes layer by layer",
                    data.name, error.what()));
  }
  if (data.device().is_cuda()) fail("--kernels are for the CPU: add --device cpu");
  PredictorOptions shipped = predictor_options(data.edge_weight.defined());
  shipped.kernels = kernels;
  const Predictor predictor(*model, data.num_features(), shipped);
  const Tensor edge_index = data.graph.edge_index();
  const ArrayView edges(edge_index.data<int64_t>(), 2, data.graph.num_edges());
  const Tensor result = empty({data.num_nodes(), predictor.outputs()});
  Predictor::Context(predictor, {.threads = num_threads()})
      .run({view_of(data.x), edges.row(0), edges.row(1), view_of(data.edge_weight),
            view_of(data.edge_attr)},
           {result.data_to_fill<float>(), result.size(0), result.size(1)});
  return result;
}

}  // namespace edgefuse::cli
