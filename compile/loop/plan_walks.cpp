#include <algorithm>
#include <numeric>

#include <edgefuse/compile/loop/plan_walks.h>
#include <edgefuse/compile/loop/thread_layout.h>
#include <edgefuse/core/cpu/graph_building.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/primitives/primitives.h>

namespace edgefuse::detail::loop {
namespace {

constexpr int64_t kFields = sizeof(Walk) / sizeof(int32_t);

// The most sets that a plan can have, times edges_a_set. Rounding at most doubles a row's, and the
// rows with as many may each leave part of a block idle.
Size scaled_bound(const Size& rows, const Size& edges, const ThreadLayout& layout) {
  const auto kinds =
      static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(layout.sets_a_block())));
  return (rows + kinds * layout.sets_a_block()) * layout.edges_a_set + edges * 2;
}

}  // namespace

void WalkPlanner::measure(Body& body) const {
  const Source* source = body.sweep ? flow_.source_of(body.sweep->row_pointers) : nullptr;
  if (source == nullptr || !body.sweep) return;
  std::vector<int32_t> degrees = source->tensor.to_vector<int32_t>();
  std::adjacent_difference(degrees.begin(), degrees.end(), degrees.begin());
  body.sweep->longest_walk = std::ranges::max(degrees);
}

WalkPlanner::Plan WalkPlanner::plan_now(const Sweep& sweep, const ThreadLayout& layout) {
  const Tensor row_pointers = flow_.source_of(sweep.row_pointers)->tensor;
  const std::vector<int32_t> pointers = row_pointers.to_vector<int32_t>();
  const auto rows = static_cast<int32_t>(pointers.size() - 1);
  std::vector<int32_t> ranking(kRankingHeader + rows);
  cpu_rank_rows(pointers.data(), rows, ranking.data());
  if (const auto& of_row = sweep.neighbourhoods) {
    const int32_t shared_rows =
        ranking[std::countr_zero(static_cast<uint64_t>(layout.edges_a_set))];
    std::ranges::stable_sort(std::span(ranking).subspan(kRankingHeader + shared_rows), {},
                             [&](int32_t row) { return (*of_row)[row]; });
  }
  std::vector<Walk> walks(scaled_bound(rows, pointers.back(), layout).fixed() / layout.edges_a_set);
  int64_t sets = 0;
  cpu_plan_walks({.rows = {rows},
                  .sets_a_block = static_cast<int>(layout.sets_a_block()),
                  .edges_a_set = static_cast<int>(layout.edges_a_set),
                  .row_pointers = pointers.data(),
                  .ranking = ranking.data(),
                  .walks = walks.data(),
                  .count = &sets});
  int64_t longest_walk = 0;
  for (const Walk& walk : walks)
    longest_walk = std::max(longest_walk, ceil_div(walk.end - walk.begin, walk.sets));
  const Tensor plan = copy_from_host(walks.data(), sets * kFields, DType::Int32, {sets, kFields});
  return {flow_.add_constant(plan.to(row_pointers.device())), longest_walk};
}

WalkPlanner::Plan WalkPlanner::plan_in_the_program(const Sweep& sweep, const ThreadLayout& layout) {
  const Node csr = flow_[sweep.permutation];  // A copy, since the nodes grow.
  const Size& rows = csr.attributes.segments;
  const Device device = csr.type.device;
  if (!rankings_.contains(sweep.permutation)) {
    const Dims shape{rows + kRankingHeader};
    flow_.nodes.push_back(
        {&prim::kOtherResult,
         {sweep.permutation},
         {.shape = shape, .dtype = DType::Int32, .device = device, .result = CsrRanking},
         {shape, DType::Int32, device},
         csr.origin});
    rankings_[sweep.permutation] = flow_.size() - 1;
  }
  const Size sets(Domain{.number = static_cast<int>(flow_.domains.size()),
                         .expected = rows.expected() + sweep.edges / layout.edges_a_set,
                         .device = device});
  flow_.domains.push_back({sets, scaled_bound(rows, csr.rows(), layout), layout.edges_a_set});
  flow_.nodes.push_back({&prim::kPlanWalks,
                         {sweep.row_pointers, rankings_[sweep.permutation]},
                         {.length = sets,
                          .segments = rows,
                          .sets_a_block = static_cast<int>(layout.sets_a_block()),
                          .edges_a_set = static_cast<int>(layout.edges_a_set)},
                         {{sets, kFields}, DType::Int32, device},
                         csr.origin});
  return {flow_.size() - 1, INT64_MAX};
}

void WalkPlanner::apply_to(Body& body) {
  if (!body.sweep) return;
  Sweep& sweep = *body.sweep;
  const Source* constant = flow_.source_of(sweep.row_pointers);
  if (constant == nullptr && !flow_.prepares_graphs()) return;
  const ThreadLayout layout = thread_layout_of(body, body.schedule);
  const auto [entry, is_new] = plans_.try_emplace(
      {sweep.row_pointers, layout.width(), layout.edges_a_set, sweep.neighbourhoods != nullptr});
  if (is_new)
    entry->second =
        constant != nullptr ? plan_now(sweep, layout) : plan_in_the_program(sweep, layout);
  sweep.plan = entry->second.walks;
  sweep.longest_walk = entry->second.longest_walk;
  sweep.planned_sets = flow_[sweep.plan].rows();
}

}  // namespace edgefuse::detail::loop
