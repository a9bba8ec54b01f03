#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include <edgefuse/compile/fuse/iteration_spaces.h>
#include <edgefuse/compile/loop/lower.h>
#include <edgefuse/core/layout.h>

namespace edgefuse::detail {
namespace {

using loop::IterationSpace;

constexpr int64_t kChannelsOfALongReduction = 256;
// A GPU needs threads along the terms to fill itself, if a reduction has no more results than this.
constexpr int64_t kFewResults = 16384;

// The channel counts that would suit some op in the kernel.
struct Hints {
  std::map<int64_t, int64_t>
      reduced;  ///< With the most results that a row has of such a reduction.
  std::set<int64_t> broadcast;
  std::set<int64_t> joined;  ///< The widths that divide all parts of a concatenation.
};

void add_reduction_hint(const Node& node, const Shape& shape, const Target& target, Hints& hints) {
  const int64_t length = shape[node.attributes.dim];
  const auto add = [&](int64_t channels) {
    hints.reduced[channels] = std::max(hints.reduced[channels], node.width());
  };
  if (extent(shape, node.attributes.dim + 1, std::ssize(shape)) == 1) {
    add(length <= loop::kMostReducedChannels ? length : kChannelsOfALongReduction);
  } else if (target.gpu && length >= 32 && node.numel().expected() <= kFewResults) {
    add(std::min(length, loop::kMostReducedChannels));
  }
}

// Suggests a split at each dimension where an operand starts or stops being broadcast. [n, 8, 1]
// times [n, 8, 16] suggests 16 channels.
void add_broadcast_hints(const Shape& operand, const Shape& result, Hints& hints) {
  const Shape strides = broadcast_strides(operand, contiguous_strides(operand), result);
  std::optional<bool> repeated;
  int64_t inner = 1;
  for (auto dim = std::ssize(result) - 1; dim > 0; --dim) {
    if (result[dim] == 1) continue;
    if (repeated && *repeated != (strides[dim] == 0)) hints.broadcast.insert(inner);
    repeated = strides[dim] == 0;
    inner *= result[dim];
  }
}

void add_concat_hint(const Dataflow& flow, const Node& concat, Hints& hints) {
  constexpr int64_t kLeastPart = 16;
  const int64_t dim = concat.attributes.dim;
  if (dim == 0 || concat.type.shape.extent(1, dim) != 1) return;
  int64_t width = 0;
  for (const Value part : concat.inputs) width = std::gcd(width, flow[part].width());
  if (width >= kLeastPart) hints.joined.insert(width);
}

Hints hints_for(const Dataflow& flow, const std::vector<bool>& materialised,
                const std::vector<Value>& members, const Target& target) {
  Hints hints;
  std::set<Value> seen;
  for (std::vector<Value> pending = members; !pending.empty();) {
    const Node& node = flow[pending.back()];
    pending.pop_back();
    if (node.is(prim::kConcat)) add_concat_hint(flow, node, hints);
    for (const Value input : node.inputs) {
      const Shape shape = loop::bounded(flow[input].type.shape);
      if (node.is(prim::kReduce)) add_reduction_hint(node, shape, target, hints);
      if (node.kind() == Kind::Pointwise || node.is(prim::kExpand)) {
        add_broadcast_hints(shape, loop::bounded(node.type.shape), hints);
      }
      if (!materialised[input] && seen.insert(input).second) pending.push_back(input);
    }
  }
  return hints;
}

std::vector<IterationSpace> candidates(const Dataflow& flow, std::vector<Value> members,
                                       const Hints& hints) {
  const Node* sweep = loop::first_segment(flow, members);
  const bool stores_edges = std::erase_if(members, [&](Value member) {
                              return loop::is_on_edges(flow, member, sweep);
                            }) > 0;
  const auto size = [&](Value member) { return loop::covered_by(flow, member).numel(); };
  const auto fixes_rows = [&](Value member) {
    return flow[member].is(prim::kSegment) || flow[member].is(ir::kPartial);
  };
  const Value widest =
      std::ranges::max(members, {}, [&](Value member) { return size(member).expected(); });
  const auto by_row = std::ranges::find_if(members, fixes_rows);
  const Size rows = loop::covered_by(flow, by_row != members.end() ? *by_row : widest).rows();
  // How many of the widest member's elements there are for each of so many, or 0.
  const auto ratio_to = [&](const Size& count) {
    const Size ratio = size(widest).divided_by(count).value_or(0);
    return ratio.varies() ? 0 : ratio.fixed();
  };
  const int64_t width = ratio_to(rows);
  if (width == 0) return {};

  std::vector<IterationSpace> spaces{{rows, 1, width}};
  if (by_row == members.end() && !rows.varies()) spaces.push_back({1, 1, rows.fixed() * width});
  std::set<int64_t> splits = hints.broadcast;
  for (const auto& [channels, results] : hints.reduced) {
    splits.insert(channels);
    // An edge is stored a group at a time, which is not worth a reduction repeated in each group.
    if (!stores_edges || results >= width) spaces.push_back({rows, width, channels});
  }
  for (const Value member : members) splits.insert(ratio_to(size(member)));
  for (const int64_t channels : splits) {
    if (channels > 1 && channels < width && width % channels == 0) {
      spaces.push_back({rows, width / channels, channels});
    }
  }
  for (const int64_t part : hints.joined) {
    if (part >= width || width % part != 0) continue;
    spaces.push_back({rows, 1, part, true});
    for (const int64_t channels : splits) {
      if (channels > 1 && channels < part && part % channels == 0)
        spaces.push_back({rows, part / channels, channels, true});
    }
  }
  return spaces;
}

}  // namespace

Cost cost_of(const loop::Body& body) {
  using loop::Code;
  const std::vector<bool> live = body.live();
  const IterationSpace& space = body.space;
  Cost cost;
  for (loop::Id id = 0; id < std::ssize(live); ++id) {
    const loop::Instruction& instruction = body[id];
    if (!live[id] || instruction.code == Code::Axis || instruction.code == Code::Constant) continue;
    if (instruction.code == Code::Reduce && body.reduced_axis(id) >= loop::kFirstLoop) {
      cost.serial_steps += body[instruction.arguments[1]].size;
    }
    const bool picks_a_part = instruction.code == Code::Clamp &&
                              (body.axes[id] & loop::kRow) == 0 &&
                              (body.axes[id] & (loop::kGroup | loop::kChannel)) != 0;
    if (instruction.code == Code::Quotient || instruction.code == Code::Remainder || picks_a_part)
      ++cost.divisions;
    const int64_t copies = (body.axes[id] & loop::kChannel) != 0 ? space.channels : 1;
    cost.work += static_cast<double>(space.likely_rows() * space.groups * copies);
  }
  return cost;
}

std::optional<Lowered> lower_in_best_space(const Dataflow& flow,
                                           const std::vector<bool>& materialised,
                                           const std::vector<Value>& members,
                                           const Target& target) {
  std::optional<Lowered> best;
  for (const IterationSpace& space :
       candidates(flow, members, hints_for(flow, materialised, members, target))) {
    auto body = loop::lower(flow, materialised, members, space, target);
    if (!body) continue;
    const Cost cost = cost_of(*body);
    if (!best || cost < best->cost) best = {std::move(*body), cost};
  }
  return best;
}

}  // namespace edgefuse::detail
