#include <edgefuse/core/creation.h>
#include <edgefuse/core/environment.h>
#include <edgefuse/layers/models/model_settings.h>
#include <edgefuse/sampling/link_negatives.h>
#include <edgefuse/train/checkpoint/format_1.h>
#include <edgefuse/train/checkpoint/resume.h>
#include <edgefuse/train/scoring/select.h>

namespace edgefuse::detail {
namespace {

// Adam had one count for all its parameters.
void give_each_parameter_a_count(std::map<std::string, Tensor>& state) {
  int64_t parameters = 0;
  while (state.contains(fmt::format("first_moment.{}", parameters))) ++parameters;
  const auto steps = state.find("steps");
  if (steps != state.end() && steps->second.dim() == 0)
    steps->second = full({parameters}, steps->second.item(), {DType::Float64});
}

}  // namespace

void migrate_from_format_1(Checkpoint& saved) {
  Settings& settings = saved.settings;
  settings[kBegunInFormat1] = std::to_string(1);
  settings["select"] = to_string(saved.task == Task::Classification ? Select::LossAndAccuracy
                                 : saved.task == Task::Link         ? Select::RocAuc
                                                                    : Select::Loss);
  if (settings.contains("model")) {
    settings["input_dropout"] = text_setting(settings, "dropout");
    settings.merge(layer_settings(enum_setting(settings, "model", Architecture::MLP), {}));
  }
  if (settings.contains("optimizer") && settings.at("optimizer").starts_with("Adam"))
    give_each_parameter_a_count(saved.progress.optimizer);
}

Dataset as_in_format_1(const Checkpoint& saved, Module& model, const Dataset& data) {
  auto* stack = dynamic_cast<ConvStack*>(&model);
  if (stack != nullptr && saved.settings.contains("input_dropout"))
    stack->set_input_dropout(number_setting(saved.settings, "input_dropout"));
  if (data.task != Task::Link || checksum_of(data) == saved.progress.data_checksum) return data;
  warn(
      "this run goes on with the unlinked pairs that it began with, which may join two nodes of "
      "one side, or be trained on: for sound figures, train anew");
  return with_format_1_pairs(data);
}

}  // namespace edgefuse::detail
