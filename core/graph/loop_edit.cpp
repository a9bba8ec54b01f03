#include <algorithm>
#include <numeric>

#include <edgefuse/core/graph/loop_edit.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/primitives/primitives.h>

namespace edgefuse::detail {

namespace {

int32_t count_loops(const EdgeArrays& edges, int64_t first, int64_t end) {
  int32_t count = 0;
  for (int64_t edge = first; edge < end; ++edge)
    count += edges.sources[edge] == edges.targets[edge] ? 1 : 0;
  return count;
}

/// The first loop from `edge` on, or the number of edges. Counting a block at a time vectorises.
int32_t next_loop(const EdgeArrays& edges, int32_t edge) {
  constexpr int32_t kBlock = 32;
  while (edge < edges.count - kBlock && count_loops(edges, edge, edge + kBlock) == 0)
    edge += kBlock;
  while (edge < edges.count && edges.sources[edge] != edges.targets[edge]) ++edge;
  return edge;
}

}  // namespace

Tensor rows_at_origins(const Tensor& values, const Tensor& origins) {
  return apply(prim::kGather, {values, maximum(origins, 0)});
}

const LoopEdit* loop_edit_of(std::string_view key) {
  for (const LoopEdit* edit : {&kWithLoops, &kWithoutLoops, &kOriginsWithLoops,
                               &kOriginsWithoutLoops, &kOriginsWithOneLoopEach}) {
    if (edit->key == key) return edit;
  }
  return nullptr;
}

void edit_loops(const LoopEdit& edit, const EdgeArrays& from, int64_t nodes, EdgeArrays& to) {
  const auto edges = static_cast<int32_t>(from.count);
  int32_t* loop_origins = nullptr;
  if (edit.gives_origins && edit.adds) {
    loop_origins = to.origins + edges - (edit.drops ? count_loops(from, 0, edges) : 0);
    std::fill_n(loop_origins, nodes, kNewEdge);
  }
  // Loops are few, so whole runs between them are copied.
  int32_t kept = 0;
  for (int32_t first = 0; first < edges;) {
    const int32_t end = edit.drops ? next_loop(from, first) : edges;
    std::copy(from.sources + first, from.sources + end, to.sources + kept);
    std::copy(from.targets + first, from.targets + end, to.targets + kept);
    if (edit.gives_origins) std::iota(to.origins + kept, to.origins + kept + end - first, first);
    if (loop_origins != nullptr && end < edges) loop_origins[from.sources[end]] = end;
    kept += end - first;
    first = end + 1;
  }
  to.count = kept + (edit.adds ? nodes : 0);
  std::iota(to.sources + kept, to.sources + to.count, 0);
  std::iota(to.targets + kept, to.targets + to.count, 0);
}

}  // namespace edgefuse::detail
