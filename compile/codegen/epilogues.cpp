#include <algorithm>

#include <edgefuse/compile/codegen/epilogues.h>
#include <edgefuse/compile/codegen/horizontal_fusion.h>
#include <edgefuse/compile/loop/thread_layout.h>

namespace edgefuse::detail {
namespace {

constexpr size_t kMostEpilogues = 3;
constexpr int64_t kMostChannelsALane = 32;

// The elements from one row to the next, or 0 if the index depends on the row in some other way.
int64_t row_stride(const loop::Body& body, const loop::Index& index) {
  int64_t stride = 0;
  for (const auto& [id, factor] : index.terms) {
    if (body[id].axis == loop::kRow) {
      stride = factor;
    } else if ((body.axes[id] & (loop::kRow | loop::kEdge)) != 0) {
      return 0;
    }
  }
  return stride;
}

// Equal strides suffice: an index that left its row would leave the buffer at the first or the
// last.
bool reads_only_its_rows(const loop::Body& reader, const loop::Body& writer) {
  const std::vector<bool> live = reader.live();
  for (const loop::Store& store : writer.stores) {
    const int64_t stride = store.scattered ? 0 : row_stride(writer, store.index);
    for (loop::Id id = 0; id < std::ssize(live); ++id) {
      if (live[id] && reader[id].buffer == store.buffer &&
          (stride == 0 || row_stride(reader, reader[id].index) != stride))
        return false;
    }
  }
  return true;
}

bool is_small_and_by_rows(const KernelSpec& spec, const Target& target) {
  return spec.fused && !spec.tile && spec.body.parts == 0 && loop::is_small(spec.body, target);
}

// One that needs no more than so many threads for a row, if those can hold it.
std::optional<loop::Schedule> schedule_within(const loop::Body& body, int64_t threads) {
  for (loop::Schedule schedule = body.schedule; schedule.channels_a_lane <= kMostChannelsALane;
       schedule.channels_a_lane *= 2) {
    schedule.slice = threads * schedule.channels_a_lane;
    const loop::ThreadLayout layout = thread_layout_of(body, schedule);
    if (layout.width() <= threads && layout.tiles() <= 2 &&
        layout.tiles() * layout.channels_a_thread() <= kMostChannelsALane)
      return schedule;
  }
  return std::nullopt;
}

class EpilogueFinder {
 public:
  EpilogueFinder(const std::vector<Step>& steps, std::map<size_t, KernelSpec>& specs,
                 const Target& target)
      : steps_(steps), specs_(specs), target_(target), is_taken_(steps.size(), false) {}

  /// The step itself, and those that it takes as its epilogues. None, if another has taken it.
  std::vector<int> chain_from(int first) {
    if (is_taken_[first]) return {};
    std::vector<int> chain{first};
    if (!specs_.contains(first) || !is_small_and_by_rows(specs_[first], target_)) return chain;
    KernelSpec& leader = specs_[first];
    const loop::ThreadLayout layout = thread_layout_of(leader.body, leader.body.schedule);
    for (int next = first + 1;
         layout.tiles() == 1 && next < std::ssize(steps_) && chain.size() <= kMostEpilogues;
         ++next) {
      if (is_taken_[next] || !specs_.contains(next) || !can_follow(chain, next)) continue;
      const std::optional<loop::Schedule> schedule =
          schedule_within(specs_[next].body, layout.width());
      if (!schedule) continue;
      KernelSpec& epilogue = leader.epilogues.emplace_back(specs_[next]);
      epilogue.body.schedule = *schedule;
      epilogue.is_an_epilogue = true;
      is_taken_[next] = true;
      chain.push_back(next);
    }
    return chain;
  }

 private:
  bool can_follow(const std::vector<int>& chain, int next) const {
    const Step& step = steps_[next];
    const KernelSpec& spec = specs_.at(next);
    if (!is_small_and_by_rows(spec, target_) || spec.body.sweep || !spec.tails.empty() ||
        spec.body.space.rows != specs_.at(chain.front()).body.space.rows ||
        step.stage != steps_[chain.front()].stage)
      return false;
    bool reads_a_result = false;
    for (const int earlier : chain) {
      if (writes_a_buffer_of(step, steps_[earlier]) ||
          !reads_only_its_rows(spec.body, specs_.at(earlier).body))
        return false;
      reads_a_result = reads_a_result || writes_a_buffer_of(steps_[earlier], step);
    }
    for (int between = chain.front(); reads_a_result && between < next; ++between) {
      if (std::ranges::count(chain, between) == 0 && must_keep_order(steps_[between], step))
        return false;
    }
    return reads_a_result;
  }

  const std::vector<Step>& steps_;
  std::map<size_t, KernelSpec>& specs_;
  const Target& target_;
  std::vector<bool> is_taken_;
};

}  // namespace

void add_epilogues(std::vector<Step>& steps, std::map<size_t, KernelSpec>& specs,
                   const Target& target) {
  EpilogueFinder finder(steps, specs, target);
  std::vector<Step> joined;
  std::map<size_t, KernelSpec> leaders;
  for (int first = 0; first < std::ssize(steps); ++first) {
    const std::vector<int> chain = finder.chain_from(first);
    if (chain.empty()) continue;
    if (specs.contains(first)) leaders[joined.size()] = std::move(specs[first]);
    joined.push_back(merged_step(steps, chain, "each block takes its rows through"));
  }
  steps = std::move(joined);
  specs = std::move(leaders);
}

}  // namespace edgefuse::detail
