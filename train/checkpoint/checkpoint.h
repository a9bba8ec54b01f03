#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <edgefuse/core/module/settings.h>
#include <edgefuse/datasets/load_options.h>
#include <edgefuse/layers/models/models.h>
#include <edgefuse/train/report/history.h>

namespace edgefuse {

/// What fit() saves: a trained model, and all that it takes to go on training.
struct Checkpoint {
  /// Of the model if it is built in, of the optimiser, and of the training.
  Settings settings;
  /// What the outputs mean, as in the Dataset that it was trained on.
  Task task = Task::Classification;
  std::vector<std::string> class_names;
  /// Give these to load_dataset() or load_graph(), to read new data as the model's was read.
  LoadOptions preprocessing;
  /// Those of the best epoch, by name.
  std::map<std::string, Tensor> weights;
  /// Every epoch so far, from which resuming rebuilds the schedule and the stopping rule.
  std::vector<EpochStats> history;

  /// The state after the last epoch.
  struct Progress {
    std::map<std::string, Tensor> weights, optimizer;  ///< By name.
    uint64_t random_counter = 0;                       ///< Where the generator stood.
    std::string data_checksum;  ///< So that resuming on other data is refused.
  } progress;

  /// The built-in model with its best weights, on the CPU and in evaluation mode.
  std::unique_ptr<ConvStack> model() const;
  /// Gives those weights to a model of your own, as strictly as load_weights().
  void restore(Module& module) const;
};

/// With its tensors on the CPU. Throws if the file is damaged, or of a newer format.
Checkpoint load_checkpoint(const std::filesystem::path& path);
/// The file appears whole or not at all.
void save_checkpoint(const Checkpoint& checkpoint, const std::filesystem::path& path);

/// The options that read data as a built-in model's training data was read. They stay with the
/// model through fit(), checkpoints, save_weights() and load_model(). Weights from PyG have none.
std::optional<LoadOptions> preprocessing_of(const ConvStack& model);

}  // namespace edgefuse
