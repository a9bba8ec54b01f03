#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <utility>

#include <edgefuse/compile/program/program.h>
#include <edgefuse/compile/serve/request_graphs.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>

namespace edgefuse::detail {
namespace {

template <class Index>
void read_as(const ArrayView& view, const char* end_name, int64_t nodes, int32_t* to) {
  const auto* from = static_cast<const Index*>(view.data);
  using Bits = std::make_unsigned_t<Index>;
  const auto last = static_cast<Bits>(nodes - 1);
  const int64_t edges = view.rows;
  // For a bad endpoint, node or last - node is negative, which sets the sign bit. Unlike a
  // comparison, this vectorises.
  Bits signs = 0;
  const auto read = [&](int64_t stride) {
    for (int64_t edge = 0; edge < edges; ++edge) {
      const auto node = static_cast<Bits>(from[edge * stride]);
      signs |= node | (last - node);
      to[edge] = static_cast<int32_t>(node);
    }
  };
  view.row_stride == 1 ? read(1) : read(view.row_stride);
  for (int64_t edge = 0; static_cast<Index>(signs) < 0 && edge < edges; ++edge) {
    const Index node = from[edge * view.row_stride];
    if (node < 0 || node >= nodes)
      fail("the {} of edge {} is {}, outside the valid range [0, {})", end_name, edge, node, nodes);
  }
}

void read_endpoints(const ArrayView& view, const char* end_name, int64_t nodes, int32_t* to) {
  (view.dtype == DType::Int32 ? read_as<int32_t> : read_as<int64_t>)(view, end_name, nodes, to);
}

}  // namespace

void RequestGraphs::take_counts(const ServedGraph& graph, const std::array<int64_t, 3>& sizes) {
  const Signature::GraphKind& kind = graph.kind;
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (kind.reasons[i].empty()) counts_[kind.sizes[i].domain()->number] = sizes[i];
    if (kind.sizes[i].at(counts_) != sizes[i]) {
      fail("the graph '{}' has the sizes {} here, which the model was not compiled for", kind.key,
           to_string(Shape(sizes.begin(), sizes.end())));
    }
  }
}

const Counts& RequestGraphs::begin(int64_t nodes, const ArrayView& sources,
                                   const ArrayView& targets) {
  nodes_ = nodes;
  sources_ = sources;
  targets_ = targets;
  take_counts(served_.graphs.front(), {nodes, nodes, sources.rows});
  if (served_.graphs.size() == 1) return counts_;
  derived_ = {{graph(), {}}};
  for (const ServedGraph& next : std::span(served_.graphs).subspan(1)) {
    const Signature::GraphKind& kind = next.kind;
    derived_.push_back(
        Unchecked::derive(derived_[kind.parent.value_or(0)].graph, kind.key, kind.derivation));
    const Graph& made = derived_.back().graph;
    take_counts(next, {made.num_sources(), made.num_targets(), made.num_edges()});
  }
  return counts_;
}

Graph RequestGraphs::graph() const {
  const Tensor edge_index = empty({2, sources_.rows}, {.dtype = DType::Int32});
  read_endpoints(sources_, "source", nodes_, edge_index.data_to_fill<int32_t>());
  read_endpoints(targets_, "target", nodes_, edge_index.data_to_fill<int32_t>() + sources_.rows);
  return {edge_index, nodes_};
}

void RequestGraphs::copy_derived(const Bucket& bucket) const {
  for (size_t number = 0; number < derived_.size(); ++number) {
    const ServedGraph& slots = served_.graphs[number];
    const auto& [graph, values] = derived_[number];
    for (const auto& [slot, array] : {std::pair{slots.sources, graph.sources().index()},
                                      {slots.targets, graph.targets().index()},
                                      {slots.values, values}}) {
      TensorType wanted = served_.slots[slot].type;
      wanted.shape = wanted.shape.at(counts_);
      if (wanted.shape.numel() == 0) continue;
      if (!array.defined() || dims_of(array) != wanted.shape || array.dtype() != wanted.dtype) {
        fail("the values of '{}' are not {}, as the model was compiled for", slots.kind.key,
             to_string(wanted));
      }
      std::memcpy(bucket.on_host(slot), address(array.to(Device::cpu()).contiguous()),
                  array.numel() * size_of(array.dtype()));
    }
  }
}

void RequestGraphs::fill(const Bucket& bucket) const {
  if (!derived_.empty()) return copy_derived(bucket);
  const ServedGraph& slots = served_.graphs.front();
  read_endpoints(sources_, "source", nodes_, bucket.on_host<int32_t>(slots.sources));
  read_endpoints(targets_, "target", nodes_, bucket.on_host<int32_t>(slots.targets));
}

}  // namespace edgefuse::detail
