#include <algorithm>
#include <numeric>

#include <edgefuse/compile/loop/cuda_schedule.h>
#include <edgefuse/compile/loop/plan_walks.h>
#include <edgefuse/core/creation.h>

namespace edgefuse::detail::loop {
namespace {

constexpr int64_t kFields = 4;

Tensor make_plan(const std::vector<int32_t>& offsets, const CudaSchedule& schedule) {
  const auto degree = [&](int32_t row) { return offsets[row + 1] - offsets[row]; };
  std::vector<int32_t> rows(offsets.size() - 1);
  std::iota(rows.begin(), rows.end(), 0);
  std::ranges::stable_sort(rows, std::greater{}, degree);

  std::vector<int32_t> plan;
  int32_t sharing = 1;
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
    for (int32_t set = 0; set < sets; ++set) add(row, offsets[row] + set, offsets[row + 1]);
  }
  finish_block();
  return tensor(plan, {std::ssize(plan) / kFields, kFields});
}

}  // namespace

void WalkPlanner::apply_to(Body& body) {
  if (!target_.gpu || !body.sweep) return;
  const Source* offsets = flow_.source_of(body.sweep->offsets);
  if (offsets == nullptr) return;
  const CudaSchedule schedule = choose_schedule(body, target_);
  const auto [entry, is_new] =
      plans_.try_emplace({body.sweep->offsets, schedule.width(), schedule.edges_a_set});
  if (is_new) {
    const Tensor plan = make_plan(offsets->tensor.to_vector<int32_t>(), schedule);
    entry->second = flow_.add_constant(plan.to(offsets->tensor.device()));
  }
  body.sweep->plan = entry->second;
  body.sweep->planned_sets = flow_[entry->second].rows();
}

}  // namespace edgefuse::detail::loop
