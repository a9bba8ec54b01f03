#pragma once

#include <map>
#include <memory>

#include <edgefuse/sampling/neighbors/job.h>
#include <edgefuse/sampling/neighbors/sorted_edges.h>

namespace edgefuse::detail {

/// How to sample a graph. Its types of nodes are numbered from 0.
struct SamplePlan {
  struct Relation {
    std::shared_ptr<const SortedEdges> edges;
    std::vector<int64_t> fanout;
    int source_type = 0, target_type = 0;
  };

  int hops() const { return static_cast<int>(relations.front().fanout.size()); }
  Device device() const { return relations.front().edges->device(); }
  /// For each type, in the whole graph.
  std::vector<int64_t> node_counts() const;
  /// Throws unless the fan-outs and the ways to draw make sense.
  void check() const;

  std::vector<Relation> relations;
  bool replace = false;
  /// A bound on a batch's edges that the caller vouches for, to spare memory.
  int64_t most_edges = INT64_MAX;
  bool is_by_time = false, latest = false;
  std::map<int, Tensor> node_times;  ///< Float64, for the types that have any.
};

/// What a batch's inputs are. They come in this order: the seeds, any partners, any times; and for
/// a share, the whole batch's seeds and any partners.
struct SeedForm {
  std::vector<int> types{0};  ///< Of the seeds, and of any partners.
  bool has_times = false, is_a_share = false;

  size_t first_of_the_whole_batch() const { return types.size() + (has_times ? 1 : 0); }
  bool operator==(const SeedForm&) const = default;
};

/// With the settings and bounds for inputs of up to so many rows, and no memory yet.
neighbors::Job job_for(const SamplePlan& plan, const SeedForm& form, const Shape& input_rows);

/// Whether a share needs the first levels around its whole batch. A tree never does.
inline bool samples_whole_batch(const SamplePlan& plan, const SeedForm& form) {
  return form.is_a_share && plan.hops() > 1 && !plan.is_by_time;
}

}  // namespace edgefuse::detail
