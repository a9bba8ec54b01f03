#include <algorithm>
#include <numeric>

#include <edgefuse/compile/loop/cuda_schedule.h>
#include <edgefuse/compile/loop/plan_walks.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/layout.h>

namespace edgefuse::detail::loop {
namespace {

constexpr int64_t kFields = 4;

std::pair<Tensor, int64_t> make_plan(const std::vector<int32_t>& offsets,
                                     const CudaSchedule& schedule) {
  const auto degree = [&](int32_t row) { return offsets[row + 1] - offsets[row]; };
  std::vector<int32_t> rows(offsets.size() - 1);
  std::iota(rows.begin(), rows.end(), 0);
  std::ranges::stable_sort(rows, std::greater{}, degree);

  std::vector<int32_t> plan;
  int32_t sharing = 1;
  int64_t longest_walk = 0;
  const auto add = [&](int32_t row, int32_t begin, int32_t end) {
    for (const int32_t field : {row, begin, end, sharing}) plan.push_back(field);
  };
  const auto finish_block = [&] {
    while (std::ssize(plan) % (kFields * schedule.sets_a_block()) != 0) add(-1, 0, 0);
  };
  for (const int32_t row : rows) {
    const auto sets = static_cast<int32_t>(schedule.sets_for(degree(row), schedule.sets_a_block()));
    if (sets != sharing) finish_block();
    sharing = sets;
    for (int32_t set = 0; set < sets; ++set) add(row, offsets[row], offsets[row + 1]);
    longest_walk = std::max(longest_walk, ceil_div(degree(row), sets));
  }
  finish_block();
  return {tensor(plan, {std::ssize(plan) / kFields, kFields}), longest_walk};
}

}  // namespace

void WalkPlanner::measure(Body& body) const {
  const Source* source = body.sweep ? flow_.source_of(body.sweep->offsets) : nullptr;
  if (source == nullptr || !body.sweep) return;
  std::vector<int32_t> degrees = source->tensor.to_vector<int32_t>();
  std::adjacent_difference(degrees.begin(), degrees.end(), degrees.begin());
  body.sweep->longest_walk = std::ranges::max(degrees);
}

void WalkPlanner::apply_to(Body& body) {
  if (!body.sweep) return;
  const Source* offsets = flow_.source_of(body.sweep->offsets);
  if (offsets == nullptr) return;
  const CudaSchedule schedule = schedule_of(body, body.knobs);
  const auto [entry, is_new] =
      plans_.try_emplace({body.sweep->offsets, schedule.width(), schedule.edges_a_set});
  if (is_new) {
    const auto [plan, longest_walk] = make_plan(offsets->tensor.to_vector<int32_t>(), schedule);
    entry->second = {flow_.add_constant(plan.to(offsets->tensor.device())), longest_walk};
  }
  std::tie(body.sweep->plan, body.sweep->longest_walk) = entry->second;
  body.sweep->planned_sets = flow_[body.sweep->plan].rows();
}

}  // namespace edgefuse::detail::loop
