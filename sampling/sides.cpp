#include <algorithm>

#include <edgefuse/sampling/sides.h>

namespace edgefuse::detail {
namespace {

/// Union-find, in which each node also knows whether it is on its parent's side.
class Colouring {
 public:
  struct Place {
    int32_t root;
    bool opposite;
  };

  explicit Colouring(int64_t nodes) : parents_(nodes) {
    for (int32_t node = 0; node < nodes; ++node) parents_[node] = {node, false};
  }

  Place find(int32_t node) {
    bool opposite = false;
    while (parents_[node].root != node) {
      Place& own = parents_[node];
      const Place above = parents_[own.root];
      own = {above.root, own.opposite != above.opposite};
      opposite = opposite != own.opposite;
      node = own.root;
    }
    return {node, opposite};
  }

  /// Returns false if they are already known to be on one side.
  bool separate(int32_t a, int32_t b) {
    const Place first = find(a), second = find(b);
    if (first.root == second.root) return first.opposite != second.opposite;
    parents_[std::max(first.root, second.root)] = {std::min(first.root, second.root),
                                                   first.opposite == second.opposite};
    return true;
  }

 private:
  std::vector<Place> parents_;
};

Side other(Side side) { return side == Side::Source ? Side::Target : Side::Source; }

}  // namespace

std::vector<Side> two_sides(const EdgeList& edges, int64_t nodes) {
  const auto& [sources, targets] = edges;
  Colouring colouring(nodes);
  for (size_t edge = 0; edge < sources.size(); ++edge) {
    if (sources[edge] != targets[edge] && !colouring.separate(sources[edge], targets[edge]))
      return {};
  }
  std::vector<Side> sides(nodes, Side::Either);
  for (size_t edge = 0; edge < sources.size(); ++edge) {
    const auto [root, opposite] = colouring.find(sources[edge]);
    if (sources[edge] != targets[edge] && sides[root] == Side::Either)
      sides[root] = opposite ? Side::Target : Side::Source;
  }
  for (int32_t node = 0; node < nodes; ++node) {
    const auto [root, opposite] = colouring.find(node);
    sides[node] = opposite ? other(sides[root]) : sides[root];
  }
  return sides;
}

}  // namespace edgefuse::detail
