#include <algorithm>

#include <edgefuse/compile/fuse/anchors.h>
#include <edgefuse/compile/fuse/group.h>
#include <edgefuse/compile/loop/lower.h>
#include <edgefuse/core/fail.h>

namespace edgefuse::detail {
namespace {

// A larger kernel would spill registers, and overflow CUDA's 4 KiB of parameters in the end.
constexpr size_t kMostBuffers = 64;

class Grouper {
 public:
  Grouper(const Dataflow& flow, const std::vector<bool>& anchors, const Target& target)
      : flow_(flow), anchors_(anchors), target_(target), group_of_(flow.size(), -1) {}

  std::vector<Group> run() {
    for (Value value = 0; value < flow_.size(); ++value) {
      if (anchors_[value] && !flow_[value].is(ir::input) && flow_[value].numel() > 0) place(value);
    }
    return std::move(groups_);
  }

 private:
  void place(Value value) {
    const std::vector<Value> reads = anchors_read(flow_, anchors_, value);
    Group alone{.members = {value}};
    for (const Value read : reads) {
      if (group_of_[read] >= 0) alone.after.insert(group_of_[read]);
    }
    if (flow_[value].kind() != Kind::Library) {
      alone.kernel = lower_in_best_frame(flow_, anchors_, alone.members, target_);
      if (!alone.kernel) fail("internal error: no frame fits {}", op_name(flow_[value]));
      for (const int candidate : candidates(alone, reads)) {
        if (!join(candidate, alone)) continue;
        group_of_[value] = candidate;
        reads_[candidate].insert(reads.begin(), reads.end());
        return;
      }
    }
    group_of_[value] = static_cast<int>(groups_.size());
    groups_.push_back(std::move(alone));
    reads_.emplace_back(reads.begin(), reads.end());
  }

  // Its producers, then the kernels with which it could share reads; the latest first.
  std::vector<int> candidates(const Group& alone, const std::vector<Value>& reads) const {
    const Node& covered = loop::covered_by(flow_, alone.members[0]);
    std::vector<int> found(alone.after.rbegin(), alone.after.rend());
    for (auto group = static_cast<int>(groups_.size()) - 1; group >= 0; --group) {
      const auto is_shared = [&](Value read) {
        return reads_[group].contains(read) && flow_[read].numel() >= covered.rows() &&
               flow_[read].numel() > 1;
      };
      if (!alone.after.contains(group) && std::ranges::any_of(reads, is_shared)) {
        found.push_back(group);
      }
    }
    std::erase_if(found, [&](int group) {
      if (!groups_[group].kernel) return true;
      const Node& other = loop::covered_by(flow_, groups_[group].members[0]);
      const bool same_rows = other.rows() == covered.rows() && other.rows() > 1;
      const auto comes_between = [&](int parent) { return runs_after(groups_, parent, group); };
      return (!same_rows && other.numel() != covered.numel()) ||
             std::ranges::any_of(alone.after, comes_between);
    });
    return found;
  }

  bool join(int number, const Group& alone) {
    Group& group = groups_[number];
    if (!group.kernel || !alone.kernel) return false;
    if (reads_[number].size() + group.members.size() > kMostBuffers) return false;
    std::vector<Value> members = group.members;
    members.push_back(alone.members[0]);
    auto together = lower_in_best_frame(flow_, anchors_, members, target_);
    const Cost &a = group.kernel->cost, &b = alone.kernel->cost;
    if (!together || together->cost.serial_steps > a.serial_steps + b.serial_steps ||
        together->cost.divisions > a.divisions + b.divisions) {
      return false;
    }
    group.members = std::move(members);
    group.kernel = std::move(together);
    group.after.insert(alone.after.begin(), alone.after.end());
    group.after.erase(number);
    return true;
  }

  const Dataflow& flow_;
  const std::vector<bool>& anchors_;
  const Target& target_;
  std::vector<Group> groups_;
  std::vector<std::set<Value>> reads_;
  std::vector<int> group_of_;
};

}  // namespace

std::vector<Group> group_anchors(const Dataflow& flow, const std::vector<bool>& anchors,
                                 const Target& target) {
  return Grouper(flow, anchors, target).run();
}

bool runs_after(const std::vector<Group>& groups, int later, int earlier) {
  std::vector<bool> seen(groups.size(), false);
  for (std::vector<int> pending{later}; !pending.empty();) {
    const Group& group = groups[pending.back()];
    pending.pop_back();
    for (const int parent : group.after) {
      if (parent == earlier) return true;
      if (!seen[parent]) pending.push_back(parent);
      seen[parent] = true;
    }
  }
  return false;
}

}  // namespace edgefuse::detail
