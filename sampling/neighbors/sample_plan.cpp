#include <algorithm>

#include <fmt/ranges.h>

#include <edgefuse/core/fail.h>
#include <edgefuse/sampling/neighbors/sample_plan.h>

namespace edgefuse::detail {
namespace {

using neighbors::Reach;

int64_t most_drawn(const SamplePlan& plan, const SamplePlan::Relation& relation, int hop) {
  const int64_t fanout = relation.fanout[hop], degree = relation.edges->largest_degree;
  if (fanout < 0) return degree;
  return plan.replace ? fanout : std::min(fanout, degree);
}

// In a share, nodes that the whole batch reaches sooner may draw more.
int64_t most_at_a_hop(const SamplePlan& plan, const SamplePlan::Relation& relation, int hop,
                      int64_t frontier, const Reach* batch) {
  const int64_t each = most_drawn(plan, relation, hop);
  int64_t drawn = std::min<int64_t>(frontier * each, INT32_MAX);
  for (int sooner = 0; batch != nullptr && sooner < hop; ++sooner) {
    const int64_t more = std::max<int64_t>(most_drawn(plan, relation, sooner) - each, 0);
    drawn += std::min(frontier, batch->types[relation.target_type].most[sooner]) * more;
    drawn = std::min<int64_t>(drawn, INT32_MAX);
  }
  return drawn;
}

// No bound is 0, so that every array has memory and every launch a thread.
Reach bounds(const SamplePlan& plan, const SeedForm& form, int64_t seeds, int hops,
             const Reach* batch = nullptr) {
  Reach reach{.hops = hops, .most_seeds = std::max<int64_t>(seeds, 1)};
  for (const int64_t count : plan.node_counts()) reach.types.push_back({count});
  reach.relations.resize(plan.relations.size());
  std::vector<int64_t> fresh(reach.types.size()), edges(plan.relations.size());
  std::vector<int64_t> nodes = fresh, named = fresh;  // By seeds and edges, with any repeats.
  for (const int type : form.types) {
    reach.ends.push_back({type});
    named[type] = fresh[type] += reach.most_seeds;
  }
  for (int level = 0;; ++level) {
    int64_t total = 0;
    for (size_t type = 0; type < nodes.size(); ++type) {
      const int64_t all = plan.is_by_time ? INT32_MAX : reach.types[type].in_whole;
      fresh[type] = std::min(fresh[type], all);
      nodes[type] = std::min({nodes[type] + fresh[type], all, named[type]});
      reach.types[type].most[level] = std::max<int64_t>(nodes[type], 1);
      total = std::max(total, nodes[type] + named[type]);
    }
    if (total >= INT32_MAX) {
      fail("NeighborSampler: a fan-out of {} around {} seeds could give over {} nodes and edges",
           fmt::join(plan.relations.front().fanout, ","), seeds, INT32_MAX);
    }
    if (level == hops) return reach;

    const std::vector<int64_t> frontier = std::exchange(fresh, std::vector<int64_t>(nodes.size()));
    for (size_t i = 0; i < edges.size(); ++i) {
      const SamplePlan::Relation& relation = plan.relations[i];
      const int64_t all =
          plan.replace || plan.is_by_time ? INT64_MAX : relation.edges->sources.numel();
      const int64_t drawn =
          most_at_a_hop(plan, relation, level, frontier[relation.target_type], batch);
      const int64_t before =
          std::exchange(edges[i], std::min({edges[i] + drawn, all, plan.most_edges}));
      named[relation.source_type] += edges[i] - before;
      fresh[relation.source_type] += std::min(drawn, edges[i]);
      reach.relations[i].most[level] = std::max<int64_t>(edges[i], 1);
      reach.relations[i].may_grow[level] = drawn > 0;
    }
  }
}

}  // namespace

std::vector<int64_t> SamplePlan::node_counts() const {
  std::vector<int64_t> counts;
  for (const auto& [edges, fanout, source, target] : relations) {
    counts.resize(std::max<size_t>(counts.size(), std::max(source, target) + 1));
    counts[source] = edges->num_sources;
    counts[target] = edges->nodes();
  }
  return counts;
}

void SamplePlan::check() const {
  if (hops() < 1 || relations.front().fanout.size() > neighbors::kMostHops) {
    fail("NeighborSampler: give a fan-out for each of 1 to {} hops, not {}", neighbors::kMostHops,
         hops());
  }
  if (latest && !is_by_time) fail("NeighborSampler: it has no times to tell the latest edges by");
  for (const Relation& relation : relations) {
    if (std::ssize(relation.fanout) != hops())
      fail("NeighborSampler: one type of edge has a fan-out for {} hops, and another for {}",
           hops(), relation.fanout.size());
    if (latest && (replace || relation.edges->totals.defined()))
      fail("NeighborSampler: the latest edges are not drawn, so they take no weights or repeats");
    for (const int64_t fanout : relation.fanout) {
      if (fanout < -1 || fanout >= INT32_MAX)
        fail("NeighborSampler: a fan-out is a count, or -1 for all, and not {}", fanout);
    }
  }
}

// Nodes beyond the batch's first levels get the last fan-out, wherever they are first reached.
neighbors::Job job_for(const SamplePlan& plan, const SeedForm& form, const Shape& input_rows) {
  neighbors::Job job{.replace = plan.replace, .latest = plan.latest};
  for (const SamplePlan::Relation& relation : plan.relations) {
    job.wholes.push_back({relation.source_type, relation.target_type});
    std::ranges::copy(relation.fanout, job.wholes.back().fanout);
  }
  const bool looks_around = samples_whole_batch(plan, form);
  if (form.is_a_share)
    job.batch = bounds(plan, form, input_rows.back(), looks_around ? plan.hops() - 2 : 0);
  job.own =
      bounds(plan, form, input_rows.front(), plan.hops(), looks_around ? &job.batch : nullptr);
  return job;
}

}  // namespace edgefuse::detail
