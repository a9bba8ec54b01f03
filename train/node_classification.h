#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include <edgefuse/compile/options.h>
#include <edgefuse/core/module.h>
#include <edgefuse/datasets/dataset.h>
#include <edgefuse/train/optimizer.h>

namespace edgefuse {

/// How well a model does on some nodes.
struct Score {
  double loss = 0;
  double accuracy = 0;
};

struct EpochStats {
  int64_t epoch = 0;  ///< From 1.
  double train_loss = 0;
  std::optional<Score> val;  ///< Unless there are no validation nodes.
  double milliseconds = 0;
};

struct FitOptions {
  int64_t max_epochs = 1000;
  /// Stops after this many epochs in which neither validation loss nor validation accuracy matched
  /// its best. With 0, or without validation nodes, all epochs run.
  int64_t patience = 100;
  CompileOptions compile;
  /// Called after each epoch. It may change the learning rate.
  std::function<void(const EpochStats&)> on_epoch;
};

struct FitResult {
  EpochStats last;
  /// The epoch whose weights the model is left with: the last at which validation loss and
  /// accuracy both matched their best, or the last of all without validation nodes.
  EpochStats best;
  std::optional<Score> test;  ///< Of those weights, unless there are no test nodes.
  double epoch_ms = 0;        ///< The median.
  double compile_seconds = 0;
};

/// Trains `model` to predict data.y on the nodes data.train, and leaves it in evaluation mode.
/// Each epoch, a training step and an evaluation pass, is one compiled function.
FitResult fit(Module& model, Optimizer& optimizer, const Dataset& data,
              const FitOptions& options = {});

/// One update from the cross-entropy on the nodes data.train, in training mode. Returns that loss.
Tensor train_step(Module& model, Optimizer& optimizer, const Dataset& data);

/// The logits of all nodes, in evaluation mode and with no history.
Tensor predict(Module& model, const Dataset& data);

/// Throws unless the data has training nodes, and a label on every node of each split.
void check_trainable(const Dataset& data);

}  // namespace edgefuse
