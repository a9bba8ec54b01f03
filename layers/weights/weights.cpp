#include <fmt/ranges.h>

#include <edgefuse/core/environment.h>
#include <edgefuse/core/export/exported_model.h>
#include <edgefuse/core/export/program_file.h>
#include <edgefuse/core/io/safetensors.h>
#include <edgefuse/layers/models/model_settings.h>
#include <edgefuse/layers/weights/unseen_options.h>
#include <edgefuse/layers/weights/weights.h>

namespace edgefuse {
namespace {

using detail::SavedWeights;

// Other programs write metadata too.
constexpr std::string_view kOurs = "edgefuse.";
// Version 1 had no such setting, and no preprocessing.
constexpr int64_t kWeightsVersion = 2;

void copy_metadata(const Settings& saved, Module& model) {
  auto* stack = dynamic_cast<ConvStack*>(&model);
  if (stack == nullptr) return;
  stack->metadata().clear();
  for (const char* name : {"task", "class_names", "preprocessing"}) {
    if (saved.contains(name)) stack->metadata()[name] = saved.at(name);
  }
}

std::unique_ptr<ConvStack> model_by_sample(SavedWeights saved, const ModelHints& hints) {
  const detail::Sample sample = detail::read_sample(hints.sample);
  if (sample.edge_weight.defined()) saved.settings.emplace("edge_weights", "1");
  auto matches = detail::models_matching(sample, saved, hints);
  if (matches.empty()) {
    fail(
        "no built-in model with these weights gives the output in {}: check the flags, and that "
        "the sample was made in eval mode. `edgefuse verify` shows how far off it is",
        hints.sample.string());
  }
  const auto flags_of = [&](size_t match) {
    return fmt::to_string(
        fmt::join(detail::assumed_flags(*matches[match].model, saved, hints), " "));
  };
  if (matches.size() > 1) {
    fail("{} does not tell `{}` from `{}`: give the flag, or a sample with a more varied graph",
         hints.sample.string(), flags_of(0), flags_of(1));
  }
  if (!flags_of(0).empty()) {
    detail::warn(fmt::format("the sample agrees{} with --model {} {}",
                             matches[0].after_log_softmax ? ", after log_softmax," : "",
                             to_string(matches[0].model->architecture()), flags_of(0)));
  }
  return std::move(matches[0].model);
}

std::unique_ptr<ConvStack> model_by_name(const SavedWeights& saved, const ModelHints& hints) {
  std::unique_ptr<ConvStack> model = detail::filled_model(saved, hints);
  const std::vector<std::string> assumed = detail::assumed_flags(*model, saved, hints);
  if (!hints.architecture && !saved.settings.contains("model")) {
    fail(
        "its tensors fit a {0}, but cannot show its activation or its layers' options. Give "
        "--sample with an input and its output; or --model {0} and those of its flags that differ "
        "from `{1}`; or save the options in the file, as examples/export_pyg_model.py does. In "
        "C++, these are ModelHints::sample and ModelHints::architecture",
        to_string(model->architecture()), fmt::join(assumed, " "));
  }
  if (!assumed.empty()) {
    detail::warn(
        fmt::format("assuming {}, which the weights do not show", fmt::join(assumed, " ")));
  }
  return model;
}

SavedWeights weights_in(TensorFile file, const std::filesystem::path& path) {
  SavedWeights saved{std::move(file.tensors)};
  for (const auto& [name, value] : file.metadata) {
    if (name.starts_with(kOurs)) saved.settings[name.substr(kOurs.size())] = value;
  }
  detail::concerning(path.string(), [&] {
    if (saved.settings.contains("format_version") &&
        detail::integer_setting(saved.settings, "format_version") > kWeightsVersion)
      fail("its format version is {}: it needs a newer edgefuse", saved.settings["format_version"]);
  });
  return saved;
}

}  // namespace

SavedWeights detail::read_weights(const std::filesystem::path& path) {
  return weights_in(read_safetensors(path), path);
}

void save_weights(const Module& model, const std::filesystem::path& path) {
  if (const auto* stack = dynamic_cast<const ConvStack*>(&model);
      stack != nullptr && stack->architecture() == Architecture::Exported)
    fail("an exported model's weights are of no use without its program: copy its file");
  TensorFile file{.metadata = {{"format", "pt"}}};
  for (const auto& [name, tensor] : detail::state_of(model)) file.tensors[name] = tensor;
  Settings settings = detail::settings_of(model);
  settings["format_version"] = std::to_string(kWeightsVersion);
  if (const auto* stack = dynamic_cast<const ConvStack*>(&model))
    settings.insert(stack->metadata().begin(), stack->metadata().end());
  for (const auto& [name, value] : settings) file.metadata[std::string(kOurs) + name] = value;
  write_safetensors(path, file);
}

void load_weights(Module& model, const std::filesystem::path& path, const Renames& renames) {
  load_weights(model, path, Load::All, renames);
}

LoadReport load_weights(Module& model, const std::filesystem::path& path, Load which,
                        const Renames& renames) {
  const SavedWeights saved = detail::read_weights(path);
  LoadReport report = detail::concerning(path.string(), [&] {
    return detail::assign_by_name(detail::state_of(model), saved.tensors, renames, which);
  });
  detail::warn_if_unlike(saved.settings, model);
  if (report.missing.empty()) copy_metadata(saved.settings, model);
  return report;
}

std::unique_ptr<ConvStack> load_model(const std::filesystem::path& path, const ModelHints& hints) {
  TensorFile file = read_safetensors(path);
  if (detail::has_a_program(file)) {
    auto exported = std::make_unique<ExportedModel>(file, path.string());
    return detail::concerning(path.string(), [&] {
      if (hints.architecture) fail("it holds its own program, so it takes no --model");
      return std::make_unique<ConvStack>(std::move(exported));
    });
  }
  const SavedWeights saved = weights_in(std::move(file), path);
  std::unique_ptr<ConvStack> model = detail::concerning(path.string(), [&] {
    return hints.sample.empty() ? model_by_name(saved, hints) : model_by_sample(saved, hints);
  });
  copy_metadata(saved.settings, *model);
  return model;
}

}  // namespace edgefuse
