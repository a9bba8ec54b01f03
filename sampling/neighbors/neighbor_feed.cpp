#include <algorithm>
#include <numeric>

#include <fmt/ranges.h>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/tensor_impl.h>
#include <edgefuse/sampling/neighbors/job.h>
#include <edgefuse/sampling/neighbors/neighbor_feed.h>

namespace edgefuse::detail {
namespace {

using neighbors::Reach;
using Set = NeighborFeed::Set;

constexpr Set kSets[] = {Set::Sampled, Set::WithoutLoops, Set::WithLoops, Set::WithOneLoopEach};

bool has_added_loops(Set set) { return set >= Set::WithLoops; }

int64_t most_drawn(const SamplePlan& plan, int hop) {
  const int64_t fanout = plan.fanout[hop];
  if (fanout < 0) return plan.whole->largest_degree;
  return plan.replace ? fanout : std::min(fanout, plan.whole->largest_degree);
}

// With the bounds alone. None is 0, so that every array has memory and every launch a thread.
Reach bounds(const SamplePlan& plan, int64_t seeds, int hops, const Reach* batch = nullptr) {
  const int64_t all_nodes = plan.whole->nodes();
  const int64_t all_edges =
      std::min(plan.replace ? INT64_MAX : plan.whole->sources.numel(), plan.most_edges);
  Reach reach{.hops = hops, .most_seeds = std::max<int64_t>(seeds, 1)};
  int64_t frontier = reach.most_nodes[0] = std::max<int64_t>(std::min(seeds, all_nodes), 1);
  int64_t edges = 0;
  for (int hop = 0; hop < hops; ++hop) {
    int64_t drawn = frontier * most_drawn(plan, hop);
    for (int sooner = 0; batch != nullptr && sooner < hop; ++sooner) {
      const int64_t more = std::max<int64_t>(most_drawn(plan, sooner) - most_drawn(plan, hop), 0);
      drawn = std::min<int64_t>(drawn, INT32_MAX) +
              std::min(frontier, batch->most_nodes[sooner]) * more;
    }
    edges = std::min(edges + drawn, all_edges);
    frontier = std::min({drawn, edges, all_nodes});
    reach.most_edges[hop] = std::max<int64_t>(edges, 1);
    reach.most_nodes[hop + 1] = std::max<int64_t>(
        std::min({reach.most_nodes[hop] + frontier, all_nodes, reach.most_nodes[0] + edges}), 1);
    if (edges + reach.most_nodes[hop + 1] >= INT32_MAX) {
      fail("NeighborSampler: a fan-out of {} around {} seeds could give over {} nodes and edges",
           fmt::join(plan.fanout, ","), seeds, INT32_MAX);
    }
  }
  return reach;
}

// Nodes beyond the batch's first levels get the last fan-out, wherever they are first reached.
neighbors::Job job_for(const SamplePlan& plan, const Shape& input_rows) {
  const auto hops = static_cast<int>(plan.fanout.size());
  const bool is_a_share = input_rows.size() > 1 && hops > 1;
  neighbors::Job job{.replace = plan.replace};
  std::ranges::copy(plan.fanout, job.fanout);
  if (is_a_share) job.batch = bounds(plan, input_rows[1], hops - 2);
  job.own = bounds(plan, input_rows[0], hops, is_a_share ? &job.batch : nullptr);
  return job;
}

}  // namespace

class NeighborFeed::Memory final : public Filler {
 public:
  Memory(const NeighborFeed& feed, const Shape& input_rows, const std::vector<bool>& wanted)
      : whole_(feed.plan_.whole), key_(feed.key_), job_(job_for(feed.plan_, input_rows)) {
    const auto data = [](const Tensor& tensor) { return address_as<int32_t>(tensor); };
    job_.whole = {whole_->nodes(), data(whole_->starts), data(whole_->sources),
                  wanted[numbers(Set::Sampled)] ? data(whole_->numbers()) : nullptr,
                  whole_->totals.defined() ? address_as<int64_t>(whole_->totals) : nullptr};
    const std::vector<int64_t> most = feed.capacities(input_rows);
    const Tensor all_counts = zeros({std::ssize(most), 2}, {DType::Int64, whole_->device()});
    for (int64_t i = 0; i < std::ssize(most); ++i)
      counts.push_back(
          view_of(all_counts.impl().storage, 2 * i, {{}, DType::Int64, whole_->device()}));

    outputs.resize(wanted.size());
    const auto output = [&](int number) {
      const int rows = feed.outputs[number].rows;
      return data(outputs[number] = array(rows < 0 ? job_.own.most_seeds : most[rows]));
    };
    const auto is_wanted = [&](Set set) {
      return wanted[sources(set)] || wanted[targets(set)] || wanted[numbers(set)];
    };
    const auto edge_set = [&](Set set) {
      return neighbors::EdgeSet{output(sources(set)), output(targets(set)), output(numbers(set)),
                                address_as<neighbors::Count>(counts[feed.first_count(set)])};
    };
    add_scratch(job_.own);
    job_.own.seeds = output(kSeeds);
    job_.own.nodes = output(kNodes);
    job_.own.node_counts = address_as<neighbors::Count>(counts.front());
    job_.own.edges = edge_set(Set::Sampled);
    if (is_wanted(Set::WithLoops)) job_.with_loops = edge_set(Set::WithLoops);
    if (is_wanted(Set::WithOneLoopEach)) job_.with_one_loop_each = edge_set(Set::WithOneLoopEach);
    if (is_wanted(Set::WithoutLoops) || is_wanted(Set::WithOneLoopEach))
      job_.without_loops = edge_set(Set::WithoutLoops);
    if (job_.batch.most_seeds > 0) add_batch_memory(job_.batch);
  }

  void fill(const Arguments& arguments) override {
    neighbors::Job job = job_;
    job.key = key_ + arguments.ordinal;
    job.counter = arguments.counter;
    const auto give = [&](Reach& reach, size_t input) {
      reach.given = address(arguments.inputs[input]);
      reach.given_as_int64 = arguments.inputs[input].dtype() == DType::Int64;
      reach.given_count = arguments.rows[input];
    };
    give(job.own, 0);
    if (job.batch.most_seeds > 0) give(job.batch, 1);
    whole_->device().is_cuda() ? queue_on_the_gpu(job) : run_on_the_cpu(job);
  }

 private:
  Tensor array(int64_t size) const { return empty({size}, {DType::Int32, whole_->device()}); }

  template <class T = int32_t>
  T* keep(const Tensor& tensor) {
    return address_as<T>(scratch_.emplace_back(tensor));
  }

  void add_scratch(Reach& reach) {
    const int64_t edges = reach.most_edges[std::max(reach.hops - 1, 0)];
    reach.table =
        keep(full({whole_->nodes()}, neighbors::kUnreached, {DType::Int32, whole_->device()}));
    reach.ranks =
        keep(array(std::max({reach.most_seeds, reach.most_nodes[reach.hops], edges}) + 1));
  }

  void add_batch_memory(Reach& reach) {
    const auto new_counts = [&] {
      return keep<neighbors::Count>(empty({reach.hops + 1, 2}, {DType::Int64, whole_->device()}));
    };
    const int64_t edges = reach.most_edges[std::max(reach.hops - 1, 0)];
    add_scratch(reach);
    reach.seeds = keep(array(reach.most_seeds));
    reach.nodes = keep(array(reach.most_nodes[reach.hops]));
    reach.node_counts = new_counts();
    reach.edges = {keep(array(edges)), keep(array(edges)), keep(array(edges)), new_counts()};
  }

  std::shared_ptr<const SortedEdges> whole_;
  uint64_t key_;
  neighbors::Job job_;
  std::vector<Tensor> scratch_;
};

NeighborFeed::NeighborFeed(SamplePlan plan, uint64_t key) : plan_(std::move(plan)), key_(key) {
  if (hops() < 1 || plan_.fanout.size() > neighbors::kMostHops) {
    fail("NeighborSampler: give a fan-out for each of 1 to {} hops, not {}", neighbors::kMostHops,
         hops());
  }
  for (const int64_t fanout : plan_.fanout) {
    if (fanout < -1 || fanout >= INT32_MAX)
      fail("NeighborSampler: a fan-out is a count, or -1 for all, and not {}", fanout);
  }
  name = "sample";
  const auto levels_from = [&](int first) {
    std::vector<int> levels(hops() + 1);
    std::iota(levels.begin(), levels.end(), first);
    return levels;
  };
  nestings = {{levels_from(0)}};
  outputs = {{-1, Leads::ToFirstLevel}, {hops()}};
  for (const Set set : kSets) {
    Nesting edges{levels_from(first_count(set))};
    if (has_added_loops(set)) {
      edges.order = numbers(set);
    } else {
      --edges.levels.back();  // No edge leads to the nodes of the last hop.
    }
    const int all = edges.levels.back();
    outputs.insert(outputs.end(), {{all, Leads::ToNextLevel}, {all, Leads::ToSameLevel}, {all}});
    nestings.push_back(edges);
  }
}

std::vector<int64_t> NeighborFeed::capacities(const Shape& input_rows) const {
  const Reach reach = job_for(plan_, input_rows).own;
  std::vector<int64_t> most(reach.most_nodes, reach.most_nodes + hops() + 1);
  for (const Set set : kSets) {
    for (int level = 0; level <= hops(); ++level) {
      most.push_back(reach.most_edges[std::min(level, hops() - 1)] +
                     (has_added_loops(set) ? reach.most_nodes[level] : 0));
    }
  }
  return most;
}

std::unique_ptr<Feed::Filler> NeighborFeed::start(const Shape& input_rows,
                                                  const std::vector<bool>& wanted) const {
  return std::make_unique<Memory>(*this, input_rows, wanted);
}

}  // namespace edgefuse::detail
