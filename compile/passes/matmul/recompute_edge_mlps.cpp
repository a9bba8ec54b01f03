#include <algorithm>
#include <map>

#include <edgefuse/compile/analysis/materialise.h>
#include <edgefuse/compile/analysis/on_edges.h>
#include <edgefuse/compile/analysis/tile_limits.h>
#include <edgefuse/compile/passes/matmul/compute_again.h>
#include <edgefuse/compile/passes/matmul/recompute_edge_mlps.h>

namespace edgefuse::detail {
namespace {

// Recomputing takes time, so it must free this many times the GPU's cache: about 1 GiB on an H100.
constexpr int64_t kLeastCachesFreed = 20;
constexpr int64_t kLeastHiddenWidth = 16;
constexpr int64_t kMostMatmulsAgain = 3;

/// Chooses the materialised values of the forward pass that the backward pass computes again.
class Recomputation {
 public:
  Recomputation(const Dataflow& flow, const Target& target) : flow_(flow), target_(target) {
    note_readers();
    for (Value value = 0; value < flow.size(); ++value) {
      if (!is_saved_[value] || !is_hidden(value)) continue;
      std::set<Value> path;
      if (!add_path(value, path) || !is_short(path)) continue;
      repeated.merge(path);
      freed_bytes += flow[value].numel().expected() * size_of(flow[value].type.dtype);
    }
  }

  /// Such as a norm's mean. With fewer readers it might no longer be stored, and would then keep
  /// its operands alive.
  bool is_a_kept_statistic(Value value) const {
    const Node& node = flow_[value];
    return is_saved_[value] && edges_[value] && !node.origin.backward && node.is(prim::kReduce) &&
           node.width() < kLeastHiddenWidth;
  }

  std::vector<bool> materialised;
  std::set<Value> repeated;
  int64_t freed_bytes = 0;

 private:
  void note_readers() {
    materialised = choose_materialised(flow_);
    for (const Value root : flow_.roots()) must_stay_[strip_reshapes(flow_, root)] = true;
    for (Value value = 0; value < flow_.size(); ++value) {
      if (!materialised[value]) continue;
      reads_[value] = expression_of(flow_, materialised, value).reads;
      for (const Value read : reads_[value]) {
        if (flow_[value].origin.backward) {
          is_saved_[read] = true;
        } else if (edges_[value] && flow_[value].width() >= kLeastHiddenWidth) {
          ++wide_readers_[read];
        }
      }
    }
  }

  bool can_repeat(Value value) const {
    const Node& node = flow_[value];
    if (must_stay_[value] || node.origin.backward || node.origin.unfused ||
        node.origin.recomputed != 0 || node.width() < kLeastHiddenWidth)
      return false;
    return node.kind() == Kind::Pointwise ||
           (suits_a_tile(flow_, node, target_) && !node.attributes.transpose_a);
  }

  // A residual stream has two readers: the next MLP, and the sum after it.
  bool is_hidden(Value value) const {
    return edges_[value] && wide_readers_[value] <= 1 && can_repeat(value);
  }

  bool is_kept(Value value) const {
    return flow_[value].is(ir::kInput) || flow_[value].width() < kLeastHiddenWidth ||
           ((is_saved_[value] || must_stay_[value]) && !repeated.contains(value));
  }

  // Adds all that must be repeated on the way to it. Fails if that would keep more on edges.
  bool add_path(Value value, std::set<Value>& path) const {
    if (!path.insert(value).second) return true;
    return std::ranges::all_of(reads_[value], [&](Value read) {
      if (is_kept(read)) return true;
      if (edges_[read]) return can_repeat(read) && add_path(read, path);
      // As the nodes' projections are, before an MLP gathers them.
      if (can_repeat(read) && std::ranges::all_of(reads_[read], [&](Value other) {
            return is_kept(other) || flow_[other].rows() != flow_[read].rows();
          }))
        path.insert(read);
      return true;
    });
  }

  bool is_short(const std::set<Value>& path) const {
    const auto matmuls = std::ranges::count_if(
        path, [&](Value value) { return edges_[value] && flow_[value].is(prim::kMatmul); });
    return matmuls > 0 && matmuls <= kMostMatmulsAgain;
  }

  const Dataflow& flow_;
  const Target& target_;
  std::vector<bool> edges_ = on_edges(flow_);
  std::vector<std::vector<Value>> reads_{flow_.nodes.size()};
  std::vector<bool> is_saved_ = std::vector(flow_.nodes.size(), false);
  std::vector<bool> must_stay_ = is_saved_;
  std::vector<int> wide_readers_ =
      std::vector(flow_.nodes.size(), 0);  ///< On edges, in the forward pass.
};

}  // namespace

std::optional<Dataflow> recompute_edge_mlps(const Dataflow& flow, const Target& target) {
  const Recomputation chosen(flow, target);
  if (chosen.freed_bytes < kLeastCachesFreed * target.cache_bytes || chosen.repeated.empty())
    return std::nullopt;

  std::set<Value> differing = chosen.repeated;
  for (Value value = 0; value < flow.size(); ++value) {
    const Node& node = flow[value];
    if (!chosen.materialised[value] && !node.origin.backward &&
        std::ranges::any_of(node.inputs, [&](Value input) { return differing.contains(input); }))
      differing.insert(value);
  }

  Dataflow marked = flow;
  for (Value value = 0; value < flow.size(); ++value)
    marked.nodes[value].stored |= chosen.is_a_kept_statistic(value);
  return compute_again(marked, differing,
                       [&](Value reader, Value /*input*/) { return flow[reader].origin.backward; });
}

}  // namespace edgefuse::detail
