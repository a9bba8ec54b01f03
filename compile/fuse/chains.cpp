#include <algorithm>
#include <queue>

#include <edgefuse/compile/analysis/stages.h>
#include <edgefuse/compile/analysis/tile_limits.h>
#include <edgefuse/compile/fuse/chains.h>
#include <edgefuse/compile/loop/lower.h>
#include <edgefuse/compile/loop/verify.h>

namespace edgefuse::detail {
namespace {

using loop::Phase;

// Two kernels that only read the same narrower value gain nothing from a join.
constexpr int64_t kLeastSharedWidth = 8;
// Enough for a few sums over the three directions of space.
constexpr int64_t kMostSerialSteps = 6;

Phase phase_of(const Dataflow& flow, Value value) {
  const Node& node = flow[value];
  const auto input = [&](size_t i) {
    return i < node.inputs.size() ? strip_reshapes(flow, node.inputs[i]) : -1;
  };
  const int64_t width = flow[node.inputs[0]].width();
  if (node.is(ir::kRunSums)) return loop::RunSums{value, input(0), input(1), width};
  if (node.is(ir::kPartialDot))
    return loop::PartialDot{
        value, input(0), input(1), width, flow[node.inputs[1]].width(), node.rows().fixed()};
  return loop::Dot{value, input(0),    input(1), input(2), node.attributes.transpose_b,
                   width, node.width()};
}

class Chainer {
 public:
  Chainer(const Dataflow& flow, const std::vector<bool>& materialised, const Target& target,
          std::vector<Group>& groups)
      : flow_(flow),
        materialised_(materialised),
        target_(target),
        groups_(groups),
        chains_(groups.size()) {}

  void run() {
    note_readers();
    const std::vector<int> order = order_of(groups_);
    for (int rank = 0; rank < std::ssize(order); ++rank) start_chain(order[rank], rank);
    for (const int group : order) offer_joins(group);
    while (!joins_.empty()) {
      const Join join = joins_.top();
      joins_.pop();
      if (join.phases == phases_in(join.first, join.second)) try_to_join(join.first, join.second);
    }
  }

 private:
  struct Chain {
    Size rows;
    std::map<int, Phase> phases;        ///< By their places in an order of all groups.
    std::map<Value, int64_t> streamed;  ///< The width of each value whose own rows it uses.
  };
  struct Join {
    int64_t saved = 0;  ///< Elements of a row.
    int first = 0, second = 0;
    std::pair<size_t, size_t> phases;  ///< Tells whether either has changed since.

    bool operator<(const Join& other) const {
      return std::tuple(saved, other.first, other.second) < std::tuple(other.saved, first, second);
    }
  };

  std::pair<size_t, size_t> phases_in(int first, int second) const {
    return {chains_[first].phases.size(), chains_[second].phases.size()};
  }

  void note_readers() {
    for (const Value root : flow_.roots()) readers_[strip_reshapes(flow_, root)].insert(-1);
    for (int number = 0; number < std::ssize(groups_); ++number) {
      const Group& group = groups_[number];
      const Node& first = flow_[group.members[0]];
      for (const Value read : group.kernel ? group.kernel->body.reads() : first.inputs)
        readers_[strip_reshapes(flow_, read)].insert(number);
      if (needs_a_tile(first)) tiled_rows_.push_back(flow_[first.inputs[0]].rows());
    }
  }

  // The group's kernel with a whole row to each team of threads, if it is no worse so.
  std::optional<loop::Body> by_whole_rows(const Group& group) const {
    const auto is_an_update = [&](const Update& update) {
      return std::ranges::count(group.members, strip_reshapes(flow_, update.value)) > 0;
    };
    const Value first = group.members[0];
    const Size rows = loop::covered_by(flow_, first).rows();
    if (!group.kernel || group.kernel->body.sweep || flow_[first].origin.unfused ||
        std::ranges::count(tiled_rows_, rows) == 0 ||
        std::ranges::any_of(flow_.updates, is_an_update))
      return std::nullopt;
    const loop::IterationSpace& space = group.kernel->body.space;
    int64_t width = space.rows == rows && space.groups == 1 ? space.channels : 1;
    for (const Value member : group.members)
      width = std::max(width, loop::covered_by(flow_, member).width());
    if (width > loop::kMostReducedChannels) return std::nullopt;
    std::optional<loop::Body> body =
        loop::lower(flow_, materialised_, group.members, {rows, 1, width}, target_);
    if (!body || cost_of(*body).serial_steps > kMostSerialSteps ||
        std::ranges::any_of(body->stores, &loop::Store::scattered))
      return std::nullopt;
    loop::verify(*body, flow_, "chain_into_tiles");
    body->schedule = default_schedule(*body, target_);
    return body;
  }

  void start_chain(int number, int rank) {
    Group& group = groups_[number];
    Chain& chain = chains_[number];
    if (const Node& first = flow_[group.members[0]]; needs_a_tile(first)) {
      chain = {flow_[first.inputs[0]].rows(), {{rank, phase_of(flow_, group.members[0])}}};
      group.tile = loop::make_tile(flow_, {chain.phases[rank]}, chain.rows, target_);
    } else if (std::optional<loop::Body> body = by_whole_rows(group)) {
      chain = {body->space.rows, {{rank, std::move(*body)}}};
    } else {
      return;
    }
    for (const auto& accesses : {reads_of(chain.phases[rank]), writes_of(chain.phases[rank])}) {
      for (const auto& [buffer, width] : accesses) {
        if (width == 0) continue;
        chain.streamed[buffer] = width;
        users_[buffer].insert(number);
      }
    }
  }

  // A value that both use is read once less, and is not written if they alone need it.
  int64_t elements_saved(int first, int second) {
    int64_t saved = 0;
    for (const auto& [value, width] : chains_[first].streamed) {
      if (!chains_[second].streamed.contains(value)) continue;
      const auto writes = [&, buffer = value](int group) {
        return std::ranges::count(groups_[group].members, buffer) > 0;
      };
      const auto is_either = [&](int group) { return group == first || group == second; };
      if (writes(first) || writes(second)) {
        saved += std::ranges::all_of(readers_[value], is_either) ? 2 * width : width;
      } else if (width >= kLeastSharedWidth) {
        saved += width;
      }
    }
    return saved;
  }

  void offer_joins(int group) {
    if (!groups_[group].tile) return;
    std::set<int> others;
    for (const auto& [value, width] : chains_[group].streamed)
      others.insert(users_[value].begin(), users_[value].end());
    others.erase(group);
    // The backward pass must not start early, and keep its results for long.
    const auto when = [&](int number) {
      const Value member = groups_[number].members[0];
      return std::pair(stages_[member], flow_[member].origin.backward);
    };
    for (const int other : others) {
      if (chains_[other].rows != chains_[group].rows || when(other) != when(group)) continue;
      const int first = std::min(group, other), second = std::max(group, other);
      if (const int64_t saved = elements_saved(first, second); saved > 0)
        joins_.push({saved, first, second, phases_in(first, second)});
    }
  }

  bool another_comes_between(int earlier, int later) const {
    return std::ranges::any_of(groups_[later].after, [&](int parent) {
      return parent != earlier && runs_after(groups_, parent, earlier);
    });
  }

  void try_to_join(int first, int second) {
    if (another_comes_between(first, second) || another_comes_between(second, first)) return;
    std::map<int, Phase> in_order = chains_[first].phases;
    in_order.insert(chains_[second].phases.begin(), chains_[second].phases.end());
    std::vector<Phase> phases;
    phases.reserve(in_order.size());
    for (const auto& [rank, phase] : in_order) phases.push_back(phase);
    std::optional<loop::Tile> tile =
        loop::make_tile(flow_, std::move(phases), chains_[first].rows, target_);
    if (!tile) return;

    chains_[first].phases = std::move(in_order);
    chains_[first].streamed.merge(std::exchange(chains_[second], {}).streamed);
    absorb(first, second);
    groups_[first].kernel.reset();
    groups_[first].tile = std::move(tile);
    offer_joins(first);
  }

  void absorb(int first, int second) {
    Group& group = groups_[first];
    Group other = std::exchange(groups_[second], {});
    group.members.insert(group.members.end(), other.members.begin(), other.members.end());
    group.after.merge(other.after);
    group.counters.merge(other.counters);
    const auto rename = [&](std::set<int>& numbers) {
      if (numbers.erase(second) > 0) numbers.insert(first);
    };
    for (Group& later : groups_) rename(later.after);
    for (auto& [value, readers] : readers_) rename(readers);
    for (auto& [value, users] : users_) rename(users);
    group.after.erase(first);
  }

  const Dataflow& flow_;
  const std::vector<bool>& materialised_;
  const Target& target_;
  std::vector<Group>& groups_;
  std::vector<Stage> stages_ = stages_of(flow_);
  std::vector<Size> tiled_rows_;
  std::vector<Chain> chains_;               ///< For each group. Most have no phases.
  std::map<Value, std::set<int>> readers_;  ///< All groups, with -1 for the caller.
  std::map<Value, std::set<int>> users_;    ///< The chains that stream it.
  std::priority_queue<Join> joins_;
};

}  // namespace

void chain_into_tiles(const Dataflow& flow, const std::vector<bool>& materialised,
                      const Target& target, std::vector<Group>& groups) {
  if (std::ranges::any_of(flow.nodes, needs_a_tile))
    Chainer(flow, materialised, target, groups).run();
}

}  // namespace edgefuse::detail
