#include <edgefuse/core/io/safetensors.h>
#include <edgefuse/layers/infer_model.h>
#include <edgefuse/layers/model_settings.h>
#include <edgefuse/layers/tensor_names.h>
#include <edgefuse/layers/weight_notes.h>
#include <edgefuse/layers/weights.h>

namespace edgefuse {
namespace {

// Other programs write metadata too.
constexpr std::string_view kOurs = "edgefuse.";

Settings our_settings(const Settings& metadata) {
  Settings settings;
  for (const auto& [name, value] : metadata) {
    if (name.starts_with(kOurs)) settings[name.substr(kOurs.size())] = value;
  }
  return settings;
}

}  // namespace

void detail::save_weights_with(const Settings& notes, const Module& model,
                               const std::filesystem::path& path) {
  TensorFile file{.metadata = {{"format", "pt"}}};
  for (const auto& [name, tensor] : state_of(model)) file.tensors[name] = tensor;
  for (const Settings& settings : {settings_of(model), notes}) {
    for (const auto& [name, value] : settings) file.metadata[std::string(kOurs) + name] = value;
  }
  write_safetensors(path, file);
}

detail::ModelAndSettings detail::load_model_and_settings(const std::filesystem::path& path,
                                                         const ModelHints& hints) {
  const TensorFile file = read_safetensors(path);
  return concerning(path.string(), [&] {
    Settings settings = our_settings(file.metadata);
    std::unique_ptr<ConvStack> model = infer_model(file.tensors, settings, hints);
    assign_by_name(state_of(*model), file.tensors, hints.renames);
    model->eval();
    return ModelAndSettings{std::move(model), std::move(settings)};
  });
}

void save_weights(const Module& model, const std::filesystem::path& path) {
  detail::save_weights_with({}, model, path);
}

void load_weights(Module& model, const std::filesystem::path& path, const Renames& renames) {
  const TensorFile file = read_safetensors(path);
  detail::concerning(path.string(), [&] {
    detail::assign_by_name(detail::state_of(model), file.tensors, renames);
  });
  detail::warn_if_unlike(our_settings(file.metadata), model);
}

std::unique_ptr<ConvStack> load_model(const std::filesystem::path& path, const ModelHints& hints) {
  return detail::load_model_and_settings(path, hints).model;
}

}  // namespace edgefuse
