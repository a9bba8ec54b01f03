#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <vector>

#include <edgefuse/compile/options.h>
#include <edgefuse/core/module/module.h>
#include <edgefuse/datasets/dataset.h>
#include <edgefuse/train/job/job.h>
#include <edgefuse/train/optim/optimizer.h>
#include <edgefuse/train/optim/schedule.h>
#include <edgefuse/train/report/history.h>
#include <edgefuse/train/scoring/class_report.h>
#include <edgefuse/train/scoring/select.h>

namespace edgefuse {

/// How fit() trains. By default: on the whole graph, compiled, stopping early, and saving nothing.
struct FitOptions {
  int64_t max_epochs = 1000;  ///< Those before a resumption count too.
  /// Stops after this many epochs in which the figure of `select` did not match its best. With 0,
  /// or without validation nodes, all epochs run.
  int64_t patience = 100;
  /// If unset: the loss; for links, the AUC; on Planetoid without class weights, the GAT paper's
  /// rule; and on resuming, what the checkpoint has.
  std::optional<Select> select;
  Schedule schedule;  ///< By default the optimiser's learning rate is left alone.
  /// If not 0, the longest that the gradients may be, all together.
  double clip_norm = 0;
  /// For each class, how much its rows count; or in a multi-label task, its positive labels.
  std::vector<double> class_weights;
  /// For a link task: the k of Score::hits.
  int64_t hits_k = 50;
  CompileOptions compile;  ///< For training and evaluation alike.

  /// If not empty, an epoch is a step for each batch of training nodes or pairs, on a sample around
  /// it: for each layer, so many in-edges of a node, or -1 for all. Timed data is always sampled,
  /// and by default gets each node's latest 10.
  std::vector<int64_t> fanout;
  /// Training nodes or pairs over all processes; or with labels for whole graphs, graphs.
  int64_t batch_size = 1024;
  /// Processes that share out each batch. All must call fit() alike; rank 0 writes the checkpoint.
  const Job* job = nullptr;

  /// If not empty, a Checkpoint goes here when training ends or is interrupted, and in between
  /// whenever `save_seconds` have passed. A checkpoint that is already there, unless it is the one
  /// resumed, is kept under a numbered name such as model.1.h5. Any other file is refused.
  std::filesystem::path checkpoint;
  double save_seconds = 60;
  bool overwrite = false;  ///< Replaces such a checkpoint instead.
  /// Settings of your own to keep in it.
  Settings notes;
  /// A checkpoint to go on from, bit for bit if `compile` and the precision are as they were. Of
  /// the rest, only `max_epochs`, `patience`, `hits_k` and `top_k` may differ.
  std::filesystem::path resume;

  /// Called after each epoch. Without a schedule, it may change the learning rate.
  std::function<void(const EpochStats&)> on_epoch;
  /// Asked after each epoch whether to stop early, as for a signal.
  std::function<bool()> interrupted;

  /// For a link task: the k of Score::recall and Score::ndcg.
  int64_t top_k = 20;
};

/// What a fit() came to. The weights are in the model.
struct FitResult {
  /// Every epoch, those before a resumption too.
  std::vector<EpochStats> history;
  EpochStats last;  ///< The end of that history.
  /// The epoch whose weights the model is left with: the last at which the figure of
  /// FitOptions::select matched its best, or the last of all without validation nodes.
  EpochStats best;
  /// Of those weights, unless there are no such nodes or training was interrupted.
  std::optional<Score> val, test;
  /// The test score of a model that learns nothing: it always gives the commonest training label,
  /// or for regression their mean.
  std::optional<Score> baseline;
  bool interrupted = false;    ///< By FitOptions::interrupted.
  double epoch_ms = 0;         ///< The median.
  double compile_seconds = 0;  ///< The times of the epochs that compiled include it.

  /// For classification with up to 1,000 classes, on the test rows.
  std::optional<ClassReport> classes;
  /// For two classes: best_threshold() on the validation rows, and the test rows' report at it.
  std::optional<double> threshold;
  std::optional<ClassReport> classes_at_threshold;
};

/// Trains `model` to predict data.labels() in the rows data.train, and leaves it in evaluation
/// mode. The loss is cross-entropy, binary cross-entropy, or squared error over the labels'
/// variance, by data.task. Each epoch, a training step and an evaluation pass, is one compiled
/// function; or with a fan-out or many graphs, each batch is. In a link task the model gives
/// embeddings for link_scores(), and each epoch draws new unlinked pairs. The optimiser may have
/// only some of the parameters, which freezes the rest, though not buffers such as a BatchNorm's
/// statistics: all modules train in training mode. A schedule starts from the optimiser's rate, and
/// in the end gives that back.
FitResult fit(Module& model, Optimizer& optimizer, const Dataset& data,
              const FitOptions& options = {});

/// One update from the task's loss on the rows data.train, in training mode. Returns that loss.
Tensor train_step(Module& model, Optimizer& optimizer, const Dataset& data);

/// The outputs for all nodes, graphs or pairs, in evaluation mode and with no history. The model
/// is left in the mode that it had. In timed data, a node sees only what came before it.
Tensor predict(Module& model, const Dataset& data);

/// Class weights by which each class counts alike among the training nodes; or in a multi-label
/// task, each label's positives as much as its negatives.
std::vector<double> balanced_class_weights(const Dataset& data);

}  // namespace edgefuse
