// The commands `predict` and `export`.

#include <algorithm>

#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/environment.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/files.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/datasets/load.h>
#include <edgefuse/datasets/save.h>
#include <edgefuse/layers/models/model_traits.h>
#include <edgefuse/sampling/recommend.h>
#include <edgefuse/train/checkpoint/resume.h>
#include <edgefuse/train/epochs/batches.h>
#include <edgefuse/train/epochs/call_on.h>
#include <edgefuse/train/epochs/dataset_function.h>
#include <edgefuse/train/epochs/epochs.h>
#include <edgefuse/train/epochs/sampled_outputs.h>

#include "commands.h"
#include "exported.h"
#include "json.h"
#include "trained_model.h"

namespace edgefuse::cli {
namespace {

// Weights from elsewhere name no task and no classes.
void name_outputs(Dataset& data, const TrainedModel& trained, std::optional<Task> task) {
  const detail::ModelMetadata& known = trained.metadata;
  if (known.task && known.preprocessing) {
    data.task = *known.task;
    data.class_names = known.class_names;
    return;
  }
  const bool regresses = trained.model->options().scale_output ||
                         (trained.model->out_channels() == 1 && !data.labels().defined());
  data.task = task.value_or(known.task.value_or(regresses ? Task::Regression : data.task));
  if (std::ssize(data.class_names) != trained.model->out_channels()) data.class_names.clear();
  if (data.class_names.size() > 1 && data.class_names.front() != "0") {
    detail::warn(fmt::format(
        "taking the model's outputs for the data's classes in order, from {} to {}",
        detail::in_quotes(data.class_names.front()), detail::in_quotes(data.class_names.back())));
  }
}

void warn_of_other_normalization(const DataFlags& flags, const LoadOptions& saved) {
  const bool normalized = saved.normalize_features == true;
  if (flags.options.normalize_features.value_or(normalized) != normalized) {
    detail::warn(fmt::format("the model was trained with --normalize-features {}",
                             normalized ? "on" : "off"));
  }
}

void check_takes_kernels(const ConvStack& model, std::optional<Task> task) {
  if (model.options().pooling || task == Task::Link)
    fail("--kernels are for a model of nodes, and this one is of {}",
         task == Task::Link ? "links" : "whole graphs");
}

// Makes the data's rows those that the model predicts: pairs, graphs or nodes.
void choose_rows(Dataset& data, const ConvStack& model, const TrainedFlags& files) {
  if (data.task == Task::Link) {
    data.pairs = files.pairs.empty() ? data.graph.edge_index() : load_pairs(files.pairs, data);
  } else if (!files.pairs.empty() || files.top_k) {
    fail("{} is for a model that was trained with --task link",
         files.top_k ? "--top-k" : "--pairs");
  }
  data.y = data.graph_y = {};
  if (!model.options().pooling) return;
  if (!data.batch.defined()) data.batch = {zeros({data.num_nodes()}, {.dtype = DType::Int32}), 1};
  data.graph_y = full({data.batch.num_graphs()}, -1, {.dtype = DType::Int64});
}

void save_insides(ConvStack& model, const Dataset& data, const TrainedFlags& files,
                  CompileOptions options) {
  std::vector<Edges> layers;
  const auto inspect = [&](const Dataset& seen) {
    const NoGrad no_grad;
    const auto [embeddings, attention] =
        model.inspect(seen.x, seen.graph, seen.edge_weight, seen.edge_attr);
    std::vector<Tensor> results{seen.task == Task::Link ? detail::call_on(model, seen)
                                                        : embeddings};
    for (size_t layer = 0; layer < attention.size() && !files.attention.empty(); ++layer) {
      layers.push_back({attention[layer].graph, {}});
      results.push_back(attention[layer].weights);
    }
    return results;
  };
  options.dynamic = Dynamic::Off;  // So that those graphs are real ones.
  options.disable = options.disable || !files.kernels.empty();
  const std::vector<Tensor> results = detail::DatasetFunction(data, inspect, options).all_results();
  for (size_t layer = 0; layer < layers.size(); ++layer) layers[layer].values = results[layer + 1];
  if (!files.embeddings.empty()) save_node_values(data, results.front(), files.embeddings);
  if (!files.attention.empty()) save_attention(data, layers, files.attention);
}

// Else users would be recommended to users.
void check_has_two_sides(const Dataset& data) {
  if (detail::Candidates(data.graph).are_two_sides) return;
  const Tensor both = degree(data.graph.sources()) * degree(data.graph.targets());
  const std::string example =
      data.preprocessing.undirected
          ? ""
          : fmt::format(": {} is both a source and a target",
                        detail::in_quotes(data.id(both.argmax(0).item<int64_t>())));
  fail(
      "the model was trained on two sides, such as users and items, but {} does not keep them "
      "apart{}",
      data.name, example);
}

void say_who_gets_what(const Dataset& data) {
  const std::vector<ColumnRole> roles = data.preprocessing.encoding.value_or(Encoding()).edge_roles;
  const auto column = [&](const char* role) {
    return std::ranges::find(roles, role, &ColumnRole::role);
  };
  if (column("source") == roles.end() || column("target") == roles.end()) return;
  fmt::print(stderr, "for each {}, the best of {}\n", detail::in_quotes(column("source")->name),
             detail::in_quotes(column("target")->name));
}

void save_top_k(ConvStack& model, const Dataset& data, int64_t k, const CompileOptions& options,
                const std::string& file) {
  if (data.batch.defined()) fail("--top-k is for one graph, and {} is a set of them", data.name);
  const auto embed = [&](const Dataset& seen) {
    const NoGrad no_grad;
    return detail::call_on(model, seen);
  };
  const auto [sources, targets, scores] =
      recommend(detail::DatasetFunction(data, embed, options)(), data.graph, k);
  save_recommendations(data, sources, targets, scores, file);
}

Tensor outputs_by_layer(ConvStack& model, int64_t layers, const Dataset& data,
                        const Arguments& arguments) {
  model.to(data.device());
  if (data.is_timed())
    return detail::predict_by_time(model, data, *arguments.batches.size, arguments.run.compile);
  return detail::run_by_layer(model, layers, data, {data, model}, *arguments.batches.size,
                              arguments.run.compile);
}

// Other data would be dealt a split of its own, which says nothing of what the model has seen.
Dataset truth_for(const TrainedModel& trained, const DataFlags& flags) {
  if (trained.metadata.task == Task::Link) fail("--with-labels is for a model of nodes or graphs");
  const LoadOptions usual = trained.metadata.preprocessing.value_or(trained.load_options());
  Dataset truth = flags.load_to_train(usual);
  if (truth.labels().defined() && detail::checksum_of(truth) != trained.data_checksum) {
    detail::warn(
        trained.data_checksum.empty()
            ? "only a checkpoint knows its split, so that column is left empty"
            : "the model was trained on other data, so the column of splits is left empty");
    truth.train = truth.val = truth.test = {};
  }
  return truth;
}

void report_files(Fields fields, const std::vector<std::pair<const char*, std::string>>& files,
                  bool json) {
  for (const auto& [name, file] : files) {
    if (file.empty()) continue;
    fields.emplace_back(name, file);
    fmt::print(stderr, "wrote {}\n", file);
  }
  if (json) print_json(fields);
}

}  // namespace

void predict_nodes(const Arguments& arguments) {
  const TrainedFlags& files = arguments.trained;
  if (!files.inputs.empty()) {
    run_exported(arguments);
    return report_files({{"model", "exported"}}, {{"out", arguments.out}}, arguments.json);
  }
  const bool names_none = arguments.out.empty() && files.logits.empty() &&
                          files.embeddings.empty() && files.attention.empty();
  if (names_none && arguments.json) fail("name a file to write, with --out or --logits");
  if (files.top_k && !names_none && arguments.out.empty())
    fail("--top-k needs a file of its own: give --out");
  const std::string out = names_none ? "/dev/stdout" : arguments.out;
  check_outputs({{out, {".csv", ".txt"}},
                 {files.logits, {".npy", ".csv"}},
                 {files.embeddings, {".npy", ".csv"}},
                 {files.attention, {".csv", ".txt"}}},
                arguments);
  const Device device = arguments.run.start();
  const TrainedModel trained(files, arguments.model);
  const Architecture architecture = trained.model->architecture();
  if (architecture == Architecture::Exported &&
      (arguments.batches.size || !(files.attention + files.embeddings).empty()))
    fail(
        "an exported model runs whole and gives only its outputs, so it takes no --batch-size, "
        "--attention or --embeddings");
  if (!files.attention.empty() && !detail::has_attention(architecture))
    fail("--attention: {} has none", to_string(architecture));

  const LoadOptions usual = trained.load_options();
  if (trained.metadata.preprocessing) {
    warn_of_other_normalization(arguments.data, usual);
  } else if (trained.metadata.task) {
    detail::warn(
        fmt::format("{} was exported without its preprocessing, so the features are taken as they "
                    "are: export it again from its checkpoint",
                    files.weights));
  }
  Dataset data = arguments.data.load(usual);
  trained.fit_to(data);
  name_outputs(data, trained, arguments.data.options.task);
  if (!files.kernels.empty()) check_takes_kernels(*trained.model, data.task);
  choose_rows(data, *trained.model, files);
  if (data.is_timed() && !(files.embeddings + files.attention + files.kernels).empty())
    fail(
        "each node sees the graph of its own time, and --embeddings, --attention and --kernels are "
        "for one graph: with --time none, all see the whole of it");
  const std::optional<Dataset> truth =
      files.with_labels ? std::optional(truth_for(trained, arguments.data)) : std::nullopt;
  const bool by_layer = arguments.batches.size.has_value();
  if (by_layer && data.task == Task::Link) fail("--batch-size is for a model of nodes");
  const int64_t layers = trained.model->num_layers();
  data = arguments.batches.place(data, device, by_layer || data.is_timed());
  const Tensor outputs = by_layer ? outputs_by_layer(*trained.model, layers, data, arguments)
                                  : trained.outputs(data, arguments.run.compile, files.kernels);
  if (files.top_k && !out.empty()) {
    if (usual.has_two_sides) {
      check_has_two_sides(data);
      say_who_gets_what(data);
    }
    save_top_k(*trained.model, data, *files.top_k, arguments.run.compile, out);
  } else if (!out.empty()) {
    save_predictions(data, outputs, out, {files.threshold, truth ? &*truth : nullptr});
  }
  if (!files.logits.empty()) save_outputs(data, outputs, files.logits);
  if (by_layer && !files.embeddings.empty()) {
    save_node_values(data, outputs_by_layer(*trained.model, layers - 1, data, arguments),
                     files.embeddings);
  } else if (!files.embeddings.empty() || !files.attention.empty()) {
    save_insides(*trained.model, data, files, arguments.run.compile);
  }
  report_files({{"dataset", data.name},
                {"model", to_string(architecture)},
                {"nodes", data.num_nodes()},
                {"outputs", outputs.size(1)}},
               {{"out", arguments.out},
                {"logits", files.logits},
                {"embeddings", files.embeddings},
                {"attention", files.attention}},
               arguments.json);
}

void export_model(const Arguments& arguments) {
  const TrainedFlags& files = arguments.trained;
  if (arguments.out.empty() && files.kernels.empty())
    fail("name what to write, with --out FILE.safetensors or --kernels DIR");
  check_outputs({{arguments.out, {".safetensors"}}}, arguments);
  if (arguments.out.empty() && is_exported(files.weights)) {
    ship_exported_kernels(files);
    return report_files({}, {{"kernels", files.kernels}}, arguments.json);
  }
  const TrainedModel trained(files, arguments.model);
  if (!files.kernels.empty()) check_takes_kernels(*trained.model, trained.metadata.task);
  if (!arguments.out.empty()) {
    const auto write = [&] { save_weights(*trained.model, arguments.out); };
    arguments.overwrite ? write() : detail::write_and_keep_old(arguments.out, write);
  }
  if (!files.kernels.empty())
    Predictor(*trained.model, trained.model->in_channels(),
              trained.predictor_options(files.edge_weights))
        .save_kernels(files.kernels);
  report_files({}, {{"out", arguments.out}, {"kernels", files.kernels}}, arguments.json);
}

}  // namespace edgefuse::cli
