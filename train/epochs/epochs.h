#pragma once

#include <memory>

#include <edgefuse/core/fail.h>
#include <edgefuse/train/epochs/device_history.h>
#include <edgefuse/train/fit.h>
#include <edgefuse/train/scoring/objective.h>

namespace edgefuse::detail {

inline bool has_nodes(const Tensor& split) { return split.defined() && split.numel() > 0; }

/// What one fit() works with.
struct FitParts {
  Module& model;
  Optimizer& optimizer;
  const Dataset& data;
  const FitOptions& options;
  const Objective& objective;
  /// Whether each epoch's validation needs Objective::add_host_figures().
  bool with_host_figures;
  /// Whether unlinked pairs are drawn as format 1 drew them, for a run that began in it.
  bool with_format_1_negatives;
  /// If there is one, epochs on a whole graph are queued, and recorded there.
  DeviceHistory* history;
};

/// How it passes over its data.
class Epochs {
 public:
  virtual ~Epochs() = default;
  /// Trains for one. Gives the training loss and any validation score, and so waits for the device.
  virtual EpochStats run() = 0;
  /// In the place of run(), if there is a FitParts::history. Trains for so many, and waits for
  /// none.
  virtual void queue(int64_t /*epochs*/) { fail("internal error: these epochs cannot be queued"); }
  /// Ends training. Gives the outputs for all nodes, on any device; those of nodes that are for
  /// neither validation nor testing may be missing.
  virtual Tensor final_outputs() = 0;
  /// For a link task: what the model gave for each node in final_outputs().
  virtual Tensor embeddings() { return {}; }
  virtual double compile_seconds() const = 0;
  /// Whether it keeps nothing of a run but what it has compiled, and so can serve another.
  virtual bool can_start_again() const { return false; }
};

/// Whether an epoch is one step on labelled nodes.
bool trains_on_whole_graph(const Dataset& data, const FitOptions& options);
/// The kind that the data and options call for.
std::unique_ptr<Epochs> epochs_for(const FitParts& parts);
std::unique_ptr<Epochs> graph_epochs(const FitParts& parts);
std::unique_ptr<Epochs> link_epochs(const FitParts& parts);
std::unique_ptr<Epochs> sampled_epochs(const FitParts& parts);
std::unique_ptr<Epochs> sampled_link_epochs(const FitParts& parts);
std::unique_ptr<Epochs> whole_graph_epochs(const FitParts& parts);

/// What the model gives in its present mode, as a row for each label.
Tensor outputs_for(Module& model, const Dataset& data);
/// predict(), but it leaves evaluation mode on: one compilation then serves whatever mode it meets.
Tensor outputs_in_eval_mode(Module& model, const Dataset& data);

/// One step down the gradient of `loss`, summed over the processes of any job.
void descend(Module& model, Optimizer& optimizer, const Tensor& loss, const FitOptions& options);
/// One such step, from the loss on the rows data.train in training mode. Returns that loss.
Tensor step_on_whole_graph(Module& model, Optimizer& optimizer, const Dataset& data,
                           const Objective& objective, const FitOptions& options);

}  // namespace edgefuse::detail
