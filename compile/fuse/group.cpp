#include <algorithm>

#include <edgefuse/compile/analysis/materialise.h>
#include <edgefuse/compile/analysis/stages.h>
#include <edgefuse/compile/fuse/group.h>
#include <edgefuse/compile/loop/lower.h>
#include <edgefuse/core/fail.h>

namespace edgefuse::detail {
namespace {

// A larger kernel would spill registers, and overflow CUDA's 4 KiB of parameters in the end.
constexpr size_t kMostBuffers = 64;

class Grouper {
 public:
  Grouper(const Dataflow& flow, const std::vector<bool>& materialised, const Target& target,
          int opt_level)
      : flow_(flow),
        materialised_(materialised),
        target_(target),
        stitches_(opt_level >= 3),
        group_of_(flow.size(), -1),
        feeds_a_dot_(flow.size(), false) {
    for (const Node& node : flow.nodes) {
      if (node.is(ir::kDot)) feeds_a_dot_[strip_reshapes(flow, node.inputs[0])] = true;
    }
  }

  std::vector<Group> run() {
    for (Value value = 0; value < flow_.size(); ++value) {
      if (materialised_[value] && !flow_[value].is(ir::kInput) && !flow_[value].is(prim::kCount) &&
          flow_[value].numel() != 0)
        place(value);
    }
    return std::move(groups_);
  }

 private:
  void place(Value value) {
    const auto [reads, ops] = expression_of(flow_, materialised_, value);
    Group alone{.members = {value}};
    for (const std::vector<Value>& values : {reads, ops, {value}}) {
      for (const Value other : values)
        alone.counters.insert(counters_[other].begin(), counters_[other].end());
    }
    for (const Value counter : alone.counters) alone.after.insert(group_of_[counter]);
    for (const Value read : reads) {
      if (group_of_[read] >= 0) alone.after.insert(group_of_[read]);
    }
    if (flow_[value].kind() != Kind::Library) {
      alone.kernel = lower_in_best_space(flow_, materialised_, alone.members, target_);
      if (!alone.kernel) fail("internal error: no iteration space fits {}", op_name(flow_[value]));
      for (const int candidate : candidates(alone, reads)) {
        if (const std::string_view obstacle = try_to_join(candidate, alone); !obstacle.empty()) {
          if (alone.why_apart.empty() && alone.after.contains(candidate))
            alone.why_apart = obstacle;
          continue;
        }
        group_of_[value] = candidate;
        reads_[candidate].insert(reads.begin(), reads.end());
        return;
      }
    }
    group_of_[value] = static_cast<int>(groups_.size());
    groups_.push_back(std::move(alone));
    reads_.emplace_back(reads.begin(), reads.end());
  }

  // With no sweep between the two, so that one tile kernel might hold both.
  template <class Values>
  bool follows_a_dot(const Values& reads, Value member) const {
    return std::ranges::any_of(reads, [&](Value read) {
      return flow_[read].is(ir::kDot) && sweeps_[read] == sweeps_[member] &&
             flow_[read].rows() == loop::covered_by(flow_, member).rows();
    });
  }

  int64_t width_fed_to_dots(const Group& group) const {
    int64_t widest = 0;
    for (const Value member : group.members) {
      if (feeds_a_dot_[member]) widest = std::max(widest, flow_[member].width());
    }
    return widest;
  }

  // Its producers, then the kernels with which it could share reads; the latest first.
  std::vector<int> candidates(const Group& alone, const std::vector<Value>& reads) const {
    const int64_t rows = loop::covered_by(flow_, alone.members[0]).rows().expected();
    // A kernel that shares a mere index with another could not join its own dot in a tile.
    const int64_t own_width =
        std::max(follows_a_dot(reads, alone.members[0]) ? flow_[alone.members[0]].width() : 1,
                 width_fed_to_dots(alone));
    std::vector<int> found(alone.after.rbegin(), alone.after.rend());
    for (auto group = static_cast<int>(groups_.size()) - 1; stitches_ && group >= 0; --group) {
      const int64_t least_shared = rows * std::max(own_width, width_fed_to_dots(groups_[group]));
      const auto is_shared = [&](Value read) {
        return reads_[group].contains(read) &&
               flow_[read].numel().expected() >= std::max<int64_t>(least_shared, 2);
      };
      if (!alone.after.contains(group) && std::ranges::any_of(reads, is_shared))
        found.push_back(group);
    }
    return found;
  }

  bool reduces(const Group& group) const {
    return std::ranges::any_of(group.members, [&](Value member) {
      return flow_[member].is(prim::kSegment) || flow_[member].is(prim::kReduce) ||
             flow_[member].is(ir::kPartial);
    });
  }

  bool may_share_rows(std::vector<Value> members, Value newcomer) const {
    members.push_back(newcomer);
    const Node* sweep = loop::first_segment(flow_, members);
    std::erase_if(members, [&](Value member) { return loop::is_on_edges(flow_, member, sweep); });
    const Node& first = loop::covered_by(flow_, members.front());
    const Node& last = loop::covered_by(flow_, members.back());
    return (first.rows() == last.rows() && first.rows() != 1) || first.numel() == last.numel();
  }

  // Two unrelated wide results would share a kernel only by cutting one into tiny groups.
  static bool fragments(const loop::IterationSpace& together, const loop::IterationSpace& a,
                        const loop::IterationSpace& b) {
    return together.channels < 8 && together.groups >= 64 && std::min(a.channels, b.channels) >= 64;
  }

  // What rules a union out without lowering it, if anything.
  std::string_view obstacle_to(int number, const Group& alone) const {
    const Group& group = groups_[number];

    if (!group.kernel) {
      return flow_[group.members[0]].op->run != nullptr ||
                     !flow_[group.members[0]].multiplies_matrices()
                 ? "it reads the result of a library call"
                 : "it needs other rows or columns of a tile kernel's result, or that kernel is "
                   "full";
    }
    if (flow_[group.members[0]].origin.unfused || flow_[alone.members[0]].origin.unfused) {
      return "fusion is switched off here";
    }
    if (flow_[alone.members[0]].origin.recomputed < 0 && !flow_[group.members[0]].origin.backward)
      return "it is computed again in the backward pass, to save memory";
    if (stages_[group.members[0]] != stages_[alone.members[0]]) {
      return "the kernel before it need not run in every call";
    }
    if (!may_share_rows(group.members, alone.members[0])) {
      return "it runs over other rows than the kernel before it";
    }
    if (alone.kernel->body.sweep && !group.kernel->body.sweep &&
        follows_a_dot(reads_[number], group.members[0]))
      return "it walks edges, which the tile kernel before it does not";
    const auto comes_between = [&](int parent) { return runs_after(groups_, parent, number); };
    if (std::ranges::any_of(alone.after, comes_between))
      return "another kernel must run between the two";
    if (!stitches_ && reduces(group) && reduces(alone))
      return "only level 3 stitches reductions together";
    return reads_[number].size() + group.members.size() > kMostBuffers
               ? "the kernel before it is full"
               : "";
  }

  // Gives the reason if it cannot.
  std::string_view try_to_join(int number, const Group& alone) {
    if (const std::string_view obstacle = obstacle_to(number, alone); !obstacle.empty())
      return obstacle;
    Group& group = groups_[number];
    std::vector<Value> members = group.members;
    members.push_back(alone.members[0]);
    auto together = lower_in_best_space(flow_, materialised_, members, target_);
    if (!together) {
      return "it needs what other threads of the kernel before it compute (other nodes or heads, "
             "or a sum over rows), or it walks the edges from their other end";
    }
    const Cost &a = group.kernel->cost, &b = alone.kernel->cost;
    if (together->cost.serial_steps > a.serial_steps + b.serial_steps ||
        together->cost.divisions > a.divisions + b.divisions ||
        fragments(together->body.space, group.kernel->body.space, alone.kernel->body.space)) {
      return "it splits the features differently from the kernel before it";
    }
    group.members = std::move(members);
    group.kernel = std::move(together);
    group.after.insert(alone.after.begin(), alone.after.end());
    group.after.erase(number);
    group.counters.insert(alone.counters.begin(), alone.counters.end());
    return "";
  }

  const Dataflow& flow_;
  const std::vector<bool>& materialised_;
  const Target& target_;
  bool stitches_;
  std::vector<Stage> stages_ = stages_of(flow_);
  std::vector<std::vector<Value>> counters_ = counters_of(flow_);
  std::vector<int> sweeps_ = sweeps_before(flow_);
  std::vector<Group> groups_;
  std::vector<std::set<Value>> reads_;
  std::vector<int> group_of_;
  std::vector<bool> feeds_a_dot_;
};

}  // namespace

std::vector<Group> group_into_kernels(const Dataflow& flow, const std::vector<bool>& materialised,
                                      const Target& target, int opt_level) {
  return Grouper(flow, materialised, target, opt_level).run();
}

std::vector<int> order_of(const std::vector<Group>& groups) {
  std::vector<int> order;
  std::vector<bool> done(groups.size(), false);
  const auto is_done = [&](int group) { return done[group]; };
  while (order.size() < groups.size()) {
    int next = 0;
    while (done[next] || !std::ranges::all_of(groups[next].after, is_done)) ++next;
    done[next] = true;
    order.push_back(next);
  }
  return order;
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
