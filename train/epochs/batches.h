#pragma once

#include <edgefuse/compile/options.h>
#include <edgefuse/core/module/module.h>
#include <edgefuse/datasets/dataset.h>
#include <edgefuse/layers/models/models.h>
#include <edgefuse/sampling/neighbors/neighborhoods.h>

namespace edgefuse::detail {

/// A data set's graph, made ready for one model's batches.
struct BatchSource {
  BatchSource(const Dataset& data, const Module& model);

  SamplePlan plan(const std::vector<int64_t>& fanout) const;

  std::shared_ptr<const SortedEdges> edges;
  Tensor node_times;  ///< If each node may see only what came before it.
  /// For a built-in GCN or LightGCN, of each node: its in-edges but for loops, and 1 / sqrt(its
  /// degree). By time there are none, since the whole graph's degrees count later edges.
  Tensor neighbours, gcn_scale;
  bool gcn_adds_loops = true;
  bool has_both_ways = false;  ///< Each edge's reverse was added, so the edges' values do not fit.
};

/// What layers read of the nodes around some seeds.
struct Batch {
  Tensor x;
  /// If `is_normalised`, as gcn_norm() gives them for the whole graph. Where only some in-edges of
  /// a node were drawn, those weigh more.
  Edges edges;
  Tensor edge_attr;
  Tensor seeds, partners;  ///< Their rows.
  bool is_normalised = false;
};

/// For all the batch's nodes.
Tensor outputs_of(Module& model, const Batch& batch);

/// Lets one compilation serve a smaller last batch too, unless the options forbid that.
CompileOptions for_batches(CompileOptions options);

/// Cuts batches from a data set, inside a compiled function or not.
class Batches {
 public:
  /// `most_seeds` is for the seeds, and any whole batch that they are a share of. With a `number`,
  /// the draws are always the same.
  Batches(Dataset data, BatchSource source, const SamplePlan& plan, const Shape& most_seeds,
          std::optional<uint64_t> number, bool of_pairs = false);

  /// Call it right before each function that calls around(), and draws no random numbers sooner.
  /// It brings to the GPU any features that lie on the host.
  void prepare(const Seeds& seeds, const Seeds& all_seeds = {}) const;
  Batch around(const Seeds& seeds, const Seeds& all_seeds = {}) const;

 private:
  Edges gcn_edges(const NeighborBatch& batch, const Tensor& weights) const;

  Dataset data_;
  BatchSource source_;
  Neighborhoods sampler_;
  std::optional<uint64_t> number_;
  Tensor brought_;  ///< Undefined unless the features lie on another device.
};

/// As predict_by_layer(), but gives the outputs of the first `layers`.
Tensor run_by_layer(ConvStack& model, int64_t layers, Dataset data, const BatchSource& source,
                    int64_t batch_size, const CompileOptions& options);

}  // namespace edgefuse::detail
