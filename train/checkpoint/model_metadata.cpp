#include <nlohmann/json.hpp>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/detail/options_json.h>
#include <edgefuse/train/checkpoint/checkpoint.h>
#include <edgefuse/train/checkpoint/model_metadata.h>

namespace edgefuse {

void detail::attach_metadata(Module& model, const ModelMetadata& metadata) {
  auto* stack = dynamic_cast<ConvStack*>(&model);
  if (stack == nullptr) return;
  Settings text{
      {"class_names", nlohmann::json(metadata.class_names)
                          .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)}};
  if (metadata.task) text["task"] = to_string(*metadata.task);
  if (metadata.preprocessing) text["preprocessing"] = to_json_text(*metadata.preprocessing);
  stack->metadata() = std::move(text);
}

detail::ModelMetadata detail::metadata_of(const ConvStack& model) try {
  const Settings& text = model.metadata();
  ModelMetadata metadata;
  if (text.contains("task")) metadata.task = task_named(text.at("task"));
  if (text.contains("class_names"))
    nlohmann::json::parse(text.at("class_names")).get_to(metadata.class_names);
  if (text.contains("preprocessing"))
    metadata.preprocessing = load_options_from(text.at("preprocessing"));
  return metadata;
} catch (const nlohmann::json::exception& error) {
  fail("its class names are malformed: {}", printable(error.what()));
}

std::optional<LoadOptions> preprocessing_of(const ConvStack& model) {
  return detail::metadata_of(model).preprocessing;
}

}  // namespace edgefuse
