#include <algorithm>
#include <numeric>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/tensor_impl.h>
#include <edgefuse/sampling/neighbors/neighbor_feed.h>

namespace edgefuse::detail {
namespace {

using Set = NeighborFeed::Set;

bool has_added_loops(size_t set) { return set >= static_cast<size_t>(Set::WithLoops); }

template <class T>
T* data_or_null(const Tensor& tensor) {
  return tensor.defined() ? address_as<T>(tensor) : nullptr;
}

}  // namespace

class NeighborFeed::Memory final : public Filler {
 public:
  Memory(const NeighborFeed& feed, const Shape& input_rows, const std::vector<bool>& wanted)
      : feed_(feed),
        device_(feed.plan_.device()),
        most_(feed.capacities(input_rows)),
        job_(job_for(feed.plan_, feed.form_, input_rows)) {
    const Tensor all_counts = zeros({std::ssize(most_), 2}, {DType::Int64, device_});
    for (int64_t i = 0; i < std::ssize(most_); ++i)
      counts.push_back(view_of(all_counts.impl().storage, 2 * i, {{}, DType::Int64, device_}));
    outputs.resize(wanted.size());

    neighbors::Reach& own = job_.own;
    add_scratch(own);
    for (int end = 0; end < std::ssize(own.ends); ++end) own.ends[end].numbered = output(end);
    for (size_t type = 0; type < own.types.size(); ++type) {
      const Place place = feed.of_type(type);
      own.types[type].nodes = output(place.output);
      own.types[type].counts = address_as<neighbors::Count>(counts[place.count]);
      if (feed.plan_.is_by_time) own.types[type].trees = output(place.output + kTrees);
    }
    for (size_t relation = 0; relation < own.relations.size(); ++relation)
      add_relation(relation, wanted);
    if (samples_whole_batch(feed.plan_, feed.form_)) add_batch_memory(job_.batch);
    if (own.ends.size() == 2) add_partner_lists();
    if (!feed.plan_.is_by_time) return;
    job_.seed_times = keep<double>(empty({own.most_seeds}, {DType::Float64, device_}));
    if (!feed.form_.has_times)
      job_.node_times = address_as<double>(feed.plan_.node_times.at(own.ends[0].type));
  }

  void fill(const Arguments& arguments) override {
    const SeedForm& form = feed_.form_;
    job_.key = feed_.key_ + arguments.ordinal;
    job_.counter = arguments.counter;
    const auto column = [&](size_t input) {
      return neighbors::Column{address(arguments.inputs[input]), arguments.inputs[input].dtype()};
    };
    const auto give = [&](neighbors::Reach& reach, size_t input) {
      reach.seed_count = arguments.rows[input];
      for (neighbors::Ends& ends : reach.ends) ends.given = column(input++);
    };
    give(job_.own, 0);
    if (form.has_times) job_.given_times = column(form.types.size());
    if (form.is_a_share) give(job_.batch, form.first_of_the_whole_batch());
    device_.is_cuda() ? queue_on_the_gpu(job_) : run_on_the_cpu(job_);
  }

 private:
  template <class T = int32_t>
  T* keep(const Tensor& tensor) {
    return address_as<T>(scratch_.emplace_back(tensor));
  }
  int32_t* array(int64_t size) { return keep(empty({size}, {DType::Int32, device_})); }
  int32_t* table_for(const neighbors::NodeSet& type) {
    return keep(full({std::max<int64_t>(type.in_whole, 1)}, neighbors::kUnreached,
                     {DType::Int32, device_}));
  }
  int32_t* output(int number) {
    const int rows = feed_.outputs[number].rows;
    outputs[number] =
        empty({rows < 0 ? job_.own.most_seeds : most_[rows]}, {DType::Int32, device_});
    return address_as<int32_t>(outputs[number]);
  }

  void add_scratch(neighbors::Reach& reach) {
    int64_t longest = reach.most_seeds;
    for (neighbors::NodeSet& type : reach.types) {
      if (!feed_.plan_.is_by_time) type.table = table_for(type);
      longest = std::max(longest, type.most[reach.hops]);
    }
    for (const neighbors::EdgeSets& sets : reach.relations)
      longest = std::max(longest, std::ranges::max(sets.most));
    reach.ranks = array(longest + 1);
  }

  void add_relation(size_t relation, const std::vector<bool>& wanted) {
    const auto is_wanted = [&](Set set) {
      const int first = feed_.of_edges(relation, set).output;
      return wanted[first] || wanted[first + kTargets] || wanted[first + kNumbers];
    };
    const auto edge_set = [&](Set set) {
      const auto [first, count] = feed_.of_edges(relation, set);
      return neighbors::EdgeSet{output(first), output(first + kTargets), output(first + kNumbers),
                                address_as<neighbors::Count>(counts[count])};
    };
    const SortedEdges& edges = *feed_.plan_.relations[relation].edges;
    neighbors::Whole& whole = job_.wholes[relation];
    whole.starts = address_as<int32_t>(edges.starts);
    whole.sources = address_as<int32_t>(edges.sources);
    whole.totals = data_or_null<int64_t>(edges.totals);
    whole.times = data_or_null<double>(edges.times);
    if (wanted[feed_.of_edges(relation).output + kNumbers])
      whole.numbers = address_as<int32_t>(edges.numbers());

    neighbors::EdgeSets& sets = job_.own.relations[relation];
    sets.drawn = edge_set(Set::Sampled);
    if (edges.is_bipartite) return;
    if (is_wanted(Set::WithLoops)) sets.with_loops = edge_set(Set::WithLoops);
    if (is_wanted(Set::WithOneLoopEach)) sets.with_one_loop_each = edge_set(Set::WithOneLoopEach);
    if (is_wanted(Set::WithoutLoops) || is_wanted(Set::WithOneLoopEach))
      sets.without_loops = edge_set(Set::WithoutLoops);
  }

  void add_batch_memory(neighbors::Reach& reach) {
    const auto new_counts = [&] {
      return keep<neighbors::Count>(empty({reach.hops + 1, 2}, {DType::Int64, device_}));
    };
    add_scratch(reach);
    for (neighbors::Ends& ends : reach.ends) ends.numbered = array(reach.most_seeds);
    for (neighbors::NodeSet& type : reach.types) {
      type.nodes = array(type.most[reach.hops]);
      type.counts = new_counts();
    }
    for (neighbors::EdgeSets& sets : reach.relations) {
      const int64_t edges = std::ranges::max(sets.most);
      sets.drawn = {array(edges), array(edges), array(edges), new_counts()};
    }
  }

  void add_partner_lists() {
    const int first = job_.own.ends[0].type, second = job_.own.ends[1].type;
    const int64_t entries = 2 * std::max(job_.own.most_seeds, job_.batch.most_seeds);
    int32_t* heads = table_for(job_.own.types[first]);
    job_.partners = {{heads, first == second ? heads : table_for(job_.own.types[second])},
                     array(entries),
                     array(entries)};
  }

  NeighborFeed feed_;
  Device device_;
  std::vector<int64_t> most_;
  neighbors::Job job_;
  std::vector<Tensor> scratch_;
};

NeighborFeed::NeighborFeed(SamplePlan plan, SeedForm form, uint64_t key)
    : plan_(std::move(plan)), form_(std::move(form)), key_(key) {
  name = "sample";
  outputs = {{-1, Leads::ToFirstLevel, form_.types.front()},
             {-1, Leads::ToFirstLevel, form_.types.back()}};
  for (size_t left = plan_.node_counts().size(); left > 0; --left) {
    types_.push_back(add_nesting());
    outputs.insert(outputs.end(), 2, {nestings.back().levels.back()});
  }
  for (const auto& [edges, fanout, source, target] : plan_.relations) {
    std::vector<Place>& sets = relations_.emplace_back();
    for (size_t set = 0; set < (edges->is_bipartite ? 1 : 4); ++set) {
      sets.push_back(add_nesting());
      Nesting& nesting = nestings.back();
      if (has_added_loops(set)) {
        nesting.order = sets.back().output + kNumbers;
      } else {
        --nesting.levels.back();  // No edge leads to the nodes of the last hop.
      }
      const int all = nesting.levels.back();
      outputs.insert(outputs.end(),
                     {{all, Leads::ToNextLevel, source}, {all, Leads::ToSameLevel, target}, {all}});
    }
  }
}

NeighborFeed::Place NeighborFeed::add_nesting() {
  const int first = static_cast<int>(nestings.size()) * (plan_.hops() + 1);
  std::vector<int> levels(plan_.hops() + 1);
  std::iota(levels.begin(), levels.end(), first);
  nestings.push_back({levels});
  return {static_cast<int>(outputs.size()), first};
}

std::vector<int64_t> NeighborFeed::capacities(const Shape& input_rows) const {
  const neighbors::Reach reach = job_for(plan_, form_, input_rows).own;
  std::vector<int64_t> most;
  for (const neighbors::NodeSet& type : reach.types)
    most.insert(most.end(), type.most, type.most + reach.hops + 1);
  for (size_t i = 0; i < relations_.size(); ++i) {
    const int64_t* loops = reach.types[plan_.relations[i].target_type].most;
    for (size_t set = 0; set < relations_[i].size(); ++set) {
      for (int level = 0; level <= reach.hops; ++level) {
        most.push_back(reach.relations[i].most[std::min(level, reach.hops - 1)] +
                       (has_added_loops(set) ? loops[level] : 0));
      }
    }
  }
  return most;
}

std::unique_ptr<Feed::Filler> NeighborFeed::start(const Shape& input_rows,
                                                  const std::vector<bool>& wanted) const {
  return std::make_unique<Memory>(*this, input_rows, wanted);
}

}  // namespace edgefuse::detail
