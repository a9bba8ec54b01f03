#include <bit>
#include <functional>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/io/files.h>
#include <edgefuse/core/module/read_settings.h>
#include <edgefuse/datasets/detail/options_json.h>
#include <edgefuse/datasets/formats/hdf5.h>
#include <edgefuse/layers/models/model_settings.h>
#include <edgefuse/layers/weights/tensor_names.h>
#include <edgefuse/train/checkpoint/checkpoint.h>
#include <edgefuse/train/checkpoint/checkpoint_writer.h>
#include <edgefuse/train/checkpoint/format_1.h>
#include <edgefuse/train/checkpoint/model_metadata.h>
#include <edgefuse/train/scoring/objective.h>

namespace edgefuse {
namespace {

using detail::Hdf5Contents;

constexpr int64_t kFormatVersion = 2;

/// Calls `visit` with the path and the field of each figure that every epoch has.
template <class Stats, class Visit>
void for_each_figure(Stats& stats, const Visit& visit) {
  visit("history/train_loss", stats.train_loss);
  visit("history/lr", stats.lr);
  visit("history/milliseconds", stats.milliseconds);
  if (!stats.val) return;
  visit("history/val_loss", stats.val->loss);
  visit("history/val_accuracy", stats.val->accuracy);
  visit("history/val_mae", stats.val->mae);
  for (const auto& [name, field] : detail::kHostFigures)
    visit(std::string("history/") + name, (*stats.val).*field);
}

std::vector<EpochStats> read_history(const Hdf5Contents& contents) {
  std::map<std::string, std::vector<double>> columns;
  std::vector<EpochStats> history(
      contents.arrays.contains("history/lr") ? contents.numbers("history/lr").numel() : 0);
  for (size_t i = 0; i < history.size(); ++i) {
    history[i].epoch = static_cast<int64_t>(i) + 1;
    if (contents.arrays.contains("history/val_loss")) history[i].val.emplace();
    for_each_figure(history[i], [&](const std::string& path, double& figure) {
      if (std::isnan(figure) && !contents.arrays.contains(path)) return;
      if (i == 0) columns[path] = contents.numbers(path).to_vector<double>();
      if (columns[path].size() != history.size())
        fail("its {} is not as long as the rest of its history", path);
      figure = columns[path][i];
    });
  }
  return history;
}

/// The entries under `prefix`, without it.
template <class Value, class Convert>
auto members_of(const std::map<std::string, Value>& all, const std::string& prefix,
                const Convert& convert) {
  std::map<std::string, std::decay_t<std::invoke_result_t<Convert, const Value&>>> members;
  for (const auto& [path, value] : all) {
    if (path.starts_with(prefix)) members[path.substr(prefix.size())] = std::invoke(convert, value);
  }
  return members;
}

Checkpoint read_checkpoint(const Hdf5Contents& contents) {
  contents.check_format(detail::kCheckpointFormat, kFormatVersion);
  const auto text = [&](const char* name) {
    return detail::text_setting(contents.attributes, name);
  };
  const auto tensors = [&](const char* prefix) {
    return members_of(contents.arrays, prefix, &detail::Array::numbers);
  };
  const auto names = contents.arrays.find("class_names");
  Checkpoint saved{
      .settings = members_of(contents.attributes, "settings/", std::identity()),
      .task = detail::task_named(text("task")),
      .class_names =
          names != contents.arrays.end() ? names->second.texts : std::vector<std::string>(),
      .preprocessing = detail::load_options_from(text("preprocessing")),
      .weights = tensors("weights/"),
      .history = read_history(contents),
      .progress = {tensors("last_weights/"), tensors("optimizer/"),
                   std::bit_cast<uint64_t>(contents.numbers("random_counter").item<int64_t>()),
                   text("data_checksum")}};
  if (detail::integer_setting(contents.attributes, "format_version") == 1)
    detail::migrate_from_format_1(saved);
  return saved;
}

}  // namespace

std::unique_ptr<ConvStack> Checkpoint::model() const {
  if (!settings.contains("model"))
    fail("the checkpoint's model is not a built-in one: build it in C++, and restore() it");
  std::unique_ptr<ConvStack> built =
      detail::concerning("the checkpoint", [&] { return detail::model_from(settings); });
  restore(*built);
  built->eval();
  return built;
}

void Checkpoint::restore(Module& module) const {
  detail::concerning("the checkpoint",
                     [&] { detail::assign_by_name(detail::state_of(module), weights); });
  detail::warn_if_unlike(settings, module);
  detail::attach_metadata(module, {task, class_names, preprocessing});
}

Checkpoint load_checkpoint(const std::filesystem::path& path) {
  return detail::concerning(path.string(), [&] {
    if (detail::first_bytes(path, 9).ends_with('{'))
      fail("it holds safetensors, which are weights and not a checkpoint");
    return read_checkpoint(detail::load_hdf5(path));
  });
}

void save_checkpoint(const Checkpoint& checkpoint, const std::filesystem::path& path) {
  const Checkpoint::Progress& progress = checkpoint.progress;
  Hdf5Contents contents{
      .attributes = {{"format", detail::kCheckpointFormat},
                     {"format_version", std::to_string(kFormatVersion)},
                     {"task", to_string(checkpoint.task)},
                     {"preprocessing", detail::to_json_text(checkpoint.preprocessing)},
                     {"data_checksum", progress.data_checksum}}};
  for (const auto& [name, value] : checkpoint.settings)
    contents.attributes["settings/" + name] = value;
  for (const auto& [prefix, tensors] : {std::pair{"weights/", &checkpoint.weights},
                                        {"last_weights/", &progress.weights},
                                        {"optimizer/", &progress.optimizer}}) {
    for (const auto& [name, values] : *tensors) contents.arrays[prefix + name] = {values};
  }
  contents.arrays["random_counter"] = {tensor({std::bit_cast<int64_t>(progress.random_counter)})};
  if (!checkpoint.class_names.empty())
    contents.arrays["class_names"].texts = checkpoint.class_names;
  std::map<std::string, std::vector<double>> columns;
  for (const EpochStats& stats : checkpoint.history) {
    for_each_figure(
        stats, [&](const std::string& name, double figure) { columns[name].push_back(figure); });
  }
  for (const auto& [name, figures] : columns) contents.arrays[name] = {tensor(figures)};
  detail::save_hdf5(path, contents);
}

}  // namespace edgefuse
