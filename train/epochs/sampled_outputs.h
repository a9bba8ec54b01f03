#pragma once

#include <edgefuse/compile/compile.h>
#include <edgefuse/train/epochs/batches.h>
#include <edgefuse/train/job/team.h>

namespace edgefuse::detail {

/// A model's outputs in evaluation mode, each from a sample around its node that is always the
/// same.
class SampledOutputs {
 public:
  SampledOutputs(Module& model, const Dataset& data, const BatchSource& source,
                 const std::vector<int64_t>& fanout, int64_t batch_size,
                 const CompileOptions& options);

  /// On the CPU, with a row for each node of the graph: zeros but for `nodes`, which must differ.
  /// The processes of a team take batches in turn.
  Tensor operator()(const Tensor& nodes, const Team& team = Team(nullptr));
  double compile_seconds() const { return batch_.report().compile_seconds; }

 private:
  int64_t all_nodes_, batch_size_;
  Batches batches_;
  Compiled<std::function<Tensor(const Tensor&)>> batch_;
};

/// Throws unless a built-in model can be trained on samples with this fan-out.
void check_can_sample(const Module& model, const std::vector<int64_t>& fanout);

/// For timed data: the fan-out that it or the model was trained with, or else the usual one.
std::vector<int64_t> fanout_by_time(const Module& model, const Dataset& data);

/// predict() for timed data. Of typed tables, only the labelled type gets outputs.
Tensor predict_by_time(Module& model, const Dataset& data, int64_t batch_size = 1024,
                       const CompileOptions& options = {});

}  // namespace edgefuse::detail
