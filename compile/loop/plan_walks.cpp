#include <algorithm>
#include <numeric>

#include <edgefuse/compile/loop/plan_walks.h>
#include <edgefuse/compile/loop/thread_layout.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/layout.h>

namespace edgefuse::detail::loop {
namespace {

constexpr int64_t kFields = 4;

std::pair<Tensor, int64_t> make_plan(const std::vector<int32_t>& row_pointers,
                                     const ThreadLayout& layout) {
  const auto degree = [&](int32_t row) { return row_pointers[row + 1] - row_pointers[row]; };
  std::vector<int32_t> rows(row_pointers.size() - 1);
  std::iota(rows.begin(), rows.end(), 0);
  std::ranges::stable_sort(rows, std::greater{}, degree);

  std::vector<int32_t> plan;
  int32_t sharing = 1;
  int64_t longest_walk = 0;
  const auto add = [&](int32_t row, int32_t begin, int32_t end) {
    for (const int32_t field : {row, begin, end, sharing}) plan.push_back(field);
  };
  const auto finish_block = [&] {
    while (std::ssize(plan) % (kFields * layout.sets_a_block()) != 0) add(-1, 0, 0);
  };
  for (const int32_t row : rows) {
    const auto sets = static_cast<int32_t>(layout.sets_for(degree(row), layout.sets_a_block()));
    if (sets != sharing) finish_block();
    sharing = sets;
    for (int32_t set = 0; set < sets; ++set) add(row, row_pointers[row], row_pointers[row + 1]);
    longest_walk = std::max(longest_walk, ceil_div(degree(row), sets));
  }
  finish_block();
  return {tensor(plan, {std::ssize(plan) / kFields, kFields}), longest_walk};
}

}  // namespace

void WalkPlanner::measure(Body& body) const {
  const Source* source = body.sweep ? flow_.source_of(body.sweep->row_pointers) : nullptr;
  if (source == nullptr || !body.sweep) return;
  std::vector<int32_t> degrees = source->tensor.to_vector<int32_t>();
  std::adjacent_difference(degrees.begin(), degrees.end(), degrees.begin());
  body.sweep->longest_walk = std::ranges::max(degrees);
}

void WalkPlanner::apply_to(Body& body) {
  if (!body.sweep) return;
  const Source* row_pointers = flow_.source_of(body.sweep->row_pointers);
  if (row_pointers == nullptr) return;
  const ThreadLayout layout = thread_layout_of(body, body.schedule);
  const auto [entry, is_new] =
      plans_.try_emplace({body.sweep->row_pointers, layout.width(), layout.edges_a_set});
  if (is_new) {
    const auto [plan, longest_walk] = make_plan(row_pointers->tensor.to_vector<int32_t>(), layout);
    entry->second = {flow_.add_constant(plan.to(row_pointers->tensor.device())), longest_walk};
  }
  std::tie(body.sweep->plan, body.sweep->longest_walk) = entry->second;
  body.sweep->planned_sets = flow_[body.sweep->plan].rows();
}

}  // namespace edgefuse::detail::loop
