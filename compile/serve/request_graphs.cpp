#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>
#include <utility>

#include <edgefuse/compile/program/sizes.h>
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

// Calls use(i, values[i]) in order, loading several values ahead. A load that follows a store
// to an unknown address may have to wait for it.
template <class Use>
void for_each_value(const int32_t* values, int32_t count, const Use& use) {
  constexpr int32_t kAhead = 8;
  int32_t i = 0;
  for (; i <= count - kAhead; i += kAhead) {
    [&]<int32_t... kNext>(std::integer_sequence<int32_t, kNext...>) {
      const std::array loaded{values[i + kNext]...};
      (use(i + kNext, loaded[kNext]), ...);
    }(std::make_integer_sequence<int32_t, kAhead>());
  }
  for (; i < count; ++i) use(i, values[i]);
}

// A counting sort, which is stable. `row_pointers` needs room for segments + 2 entries.
void build_csr(const int32_t* index, int32_t elements, int64_t segments, int32_t* permutation,
               int32_t* row_pointers) {
  std::fill_n(row_pointers, segments + 2, 0);
  for_each_value(index, elements,
                 [&](int32_t /*i*/, int32_t segment) { ++row_pointers[segment + 2]; });
  std::partial_sum(row_pointers, row_pointers + segments + 2, row_pointers);
  std::array<int32_t, 256> places{};
  for (int32_t first = 0, count = 0; first < elements; first += count) {
    count = std::min<int32_t>(places.size(), elements - first);
    for_each_value(index + first, count,
                   [&](int32_t i, int32_t segment) { places[i] = row_pointers[segment + 1]++; });
    for_each_value(places.data(), count,
                   [&](int32_t i, int32_t place) { permutation[place] = first + i; });
  }
}

}  // namespace

RequestGraphs::RequestGraphs(const ServedModel& served)
    : served_(served),
      only_edits_loops_(std::ranges::all_of(
          served.graphs,
          [](const ServedGraph& graph) { return !graph.kind.parent || graph.edit != nullptr; })),
      counts_(served.program.symbols.size()) {}

const std::vector<int64_t>& RequestGraphs::begin(int64_t nodes, const ArrayView& sources,
                                                 const ArrayView& targets) {
  nodes_ = nodes;
  sources_ = sources;
  targets_ = targets;
  if (!only_edits_loops_) {
    derive_all();
    return counts_;
  }
  std::ranges::fill(counts_, nodes);
  for (const ServedGraph& graph : served_.graphs) {
    edges_of(graph) = graph.kind.parent ? edges_of(served_.graphs[*graph.kind.parent]) +
                                              (graph.edit->adds ? nodes : 0)
                                        : sources.rows;
    if (edges_of(graph) >= INT32_MAX)
      fail("with its self loops the graph has {} edges; the limit is {}", edges_of(graph),
           INT32_MAX - 1);
  }
  return counts_;
}

Graph RequestGraphs::graph() const {
  const Tensor edge_index = empty({2, sources_.rows}, {.dtype = DType::Int32});
  read_endpoints(sources_, "source", nodes_, edge_index.data_to_fill<int32_t>());
  read_endpoints(targets_, "target", nodes_, edge_index.data_to_fill<int32_t>() + sources_.rows);
  return {edge_index, nodes_};
}

void RequestGraphs::derive_all() {
  derived_.clear();
  std::ranges::fill(counts_, -1);
  for (const auto& [kind, edit, sources, targets, values] : served_.graphs) {
    derived_.push_back(
        kind.parent ? Unchecked::derive(derived_[*kind.parent].graph, kind.key, kind.derivation)
                    : Edges{graph(), {}});
    const Shape sizes = sizes_of(derived_.back().graph);
    for (size_t i = 0; i < sizes.size(); ++i) {
      const int symbol = served_.symbol_of(kind.sizes[i]);
      if (symbol >= 0 && counts_[symbol] < 0) counts_[symbol] = sizes[i];
      if (sizes[i] != Sizes{served_.program.symbols, counts_}(kind.sizes[i])) {
        fail("the graph '{}' has the sizes {} here, which the model was not compiled for", kind.key,
             to_string(sizes));
      }
    }
  }
}

void RequestGraphs::copy_derived(const Bucket& bucket) const {
  const Sizes exact{served_.program.symbols, counts_};
  for (size_t number = 0; number < derived_.size(); ++number) {
    const ServedGraph& slots = served_.graphs[number];
    const auto& [graph, values] = derived_[number];
    for (const auto& [slot, array] : {std::pair{slots.sources, graph.sources().index()},
                                      {slots.targets, graph.targets().index()},
                                      {slots.values, values}}) {
      const TensorType wanted = exact(served_.slots[slot].type);
      if (numel(wanted.shape) == 0) continue;
      if (!array.defined() || array.shape() != wanted.shape || array.dtype() != wanted.dtype) {
        fail("the values of '{}' are not {}, as the model was compiled for", slots.kind.key,
             to_string(wanted));
      }
      std::memcpy(bucket.on_host(slot), address(array.to(Device::cpu()).contiguous()),
                  array.numel() * size_of(array.dtype()));
    }
  }
}

void RequestGraphs::edit_all(const Bucket& bucket) {
  const auto arrays_of = [&](const ServedGraph& graph) {
    return EdgeArrays{bucket.on_host<int32_t>(graph.sources),
                      bucket.on_host<int32_t>(graph.targets), bucket.on_host<int32_t>(graph.values),
                      edges_of(graph)};
  };
  for (const ServedGraph& graph : served_.graphs) {
    EdgeArrays arrays = arrays_of(graph);
    if (graph.kind.parent) {
      edit_loops(*graph.edit, arrays_of(served_.graphs[*graph.kind.parent]), nodes_, arrays);
      edges_of(graph) = arrays.count;
    } else {
      read_endpoints(sources_, "source", nodes_, arrays.sources);
      read_endpoints(targets_, "target", nodes_, arrays.targets);
    }
  }
}

const std::vector<int64_t>& RequestGraphs::fill(const Bucket& bucket) {
  only_edits_loops_ ? edit_all(bucket) : copy_derived(bucket);
  const Sizes exact{served_.program.symbols, counts_};
  const auto rows_of = [&](int slot) { return exact(served_.slots[slot].type.shape.front()); };
  for (const auto& [index, permutation, row_pointers] : served_.sorts) {
    build_csr(bucket.on_host<int32_t>(index), static_cast<int32_t>(rows_of(index)),
              rows_of(row_pointers) - 1, bucket.on_host<int32_t>(permutation),
              bucket.on_host<int32_t>(row_pointers));
  }
  for (size_t symbol = 0; symbol < counts_.size(); ++symbol)
    *bucket.on_host<int64_t>(served_.count_slots[symbol]) = counts_[symbol];
  return counts_;
}

}  // namespace edgefuse::detail
