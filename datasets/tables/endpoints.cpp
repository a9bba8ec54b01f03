#include <algorithm>
#include <array>
#include <numeric>

#include <edgefuse/core/cpu/parallel.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/detail/adjacency.h>
#include <edgefuse/datasets/formats/numbers.h>
#include <edgefuse/datasets/tables/endpoints.h>

namespace edgefuse::detail {
namespace {

constexpr int64_t kBatch = 64;

/// The cells of the two columns, row by row, and where their nodes go.
struct Ends {
  const Table& table;
  std::array<int, 2> columns;
  std::array<int32_t*, 2> nodes;

  int64_t size() const { return 2 * table.rows(); }
  std::string_view cell(int64_t i) const { return table.cell(i / 2, columns[i % 2]); }
  int32_t& node(int64_t i) const { return nodes[i % 2][i / 2]; }

  // Hashing a batch first lets its cache misses overlap.
  template <class Lookup>
  void look_up_batch(int64_t first, const NodeIds& ids, const Lookup& lookup) const {
    std::array<uint64_t, kBatch> hashes{};
    const int64_t count = std::min(kBatch, size() - first);
    for (int64_t i = 0; i < count; ++i) ids.prefetch(hashes[i] = NodeIds::hash(cell(first + i)));
    for (int64_t i = 0; i < count; ++i) ids.prefetch_name(hashes[i]);
    for (int64_t i = 0; i < count; ++i) node(first + i) = lookup(cell(first + i), hashes[i]);
  }
};

void find_known_nodes(const Ends& ends, const GraphDraft& draft) {
  constexpr int64_t kEndsATask = 256 * kBatch;
  parallel_for((ends.size() + kEndsATask - 1) / kEndsATask, [&](int64_t task) {
    const int64_t begin = task * kEndsATask, end = std::min(begin + kEndsATask, ends.size());
    for (int64_t first = begin; draft.ids && first < end; first += kBatch) {
      ends.look_up_batch(first, *draft.ids, [&](std::string_view id, uint64_t hash) {
        return draft.ids->find(id, hash);
      });
    }
    for (int64_t i = begin; i < end; ++i) {
      if (!draft.ids || ends.node(i) == NodeIds::kNone)
        ends.node(i) = node_named(ends.cell(i), draft);
    }
  });
}

// Also makes one node of "12" and "12.0".
void order_by_value(const Ends& ends, NodeIds& ids) {
  std::vector<int64_t> values;
  for (const std::string& id : ids.names()) {
    const std::optional<int64_t> value = whole_number(id);
    if (!value || (id.find_first_of(".,") == std::string::npos && id != std::to_string(*value)))
      return;
    values.push_back(*value);
  }
  std::vector<int32_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int32_t node) { return values[node]; });
  ids = {};
  std::vector<int32_t> places(values.size());
  for (const int32_t node : order) {
    const std::string id = std::to_string(values[node]);
    places[node] = ids.insert(id, NodeIds::hash(id));
  }
  for (int64_t i = 0; i < ends.size(); ++i) {
    if (ends.node(i) != NodeIds::kNone) ends.node(i) = places[ends.node(i)];
  }
}

void gather_nodes(const Ends& ends, GraphDraft& draft) {
  NodeIds& ids = draft.ids.emplace();
  for (int64_t first = 0; first < ends.size(); first += kBatch) {
    ends.look_up_batch(first, ids, [&](std::string_view id, uint64_t hash) {
      return id.empty() ? NodeIds::kNone : ids.insert(id, hash);
    });
  }
  order_by_value(ends, ids);
  draft.nodes = std::ssize(ids.names());
}

std::string why_unknown(std::string_view id, const GraphDraft& draft) {
  if (id.empty()) return "the edge has an empty end";
  if (!draft.ids)
    return fmt::format("{} is not a node of {}, whose rows are 0 to {}", in_quotes(id),
                       draft.nodes_file, *draft.nodes - 1);
  const std::vector<std::string>& names = draft.ids->names();
  const auto similar = std::ranges::find(names, lowercase(id), lowercase);
  const bool has_accents = std::ranges::any_of(id, [](unsigned char byte) { return byte >= 0x80; });
  const std::string hint = similar != names.end()
                               ? fmt::format(", which has {}", in_quotes(*similar))
                           : has_accents ? "; accents must be composed alike in both files"
                                         : "";
  return fmt::format("{} is not an id in {}{}", in_quotes(id), draft.nodes_file, hint);
}

}  // namespace

int32_t node_named(std::string_view cell, const GraphDraft& draft) {
  if (draft.ids) return draft.ids->find_any_spelling(cell);
  const int64_t row = whole_number(cell).value_or(-1);
  return row >= 0 && row < draft.nodes ? static_cast<int32_t>(row) : NodeIds::kNone;
}

Graph read_endpoints(const Table& table, int source, int target, GraphDraft& draft) {
  if (table.rows() >= INT32_MAX)
    fail("it has {} edges; the limit is {}", table.rows(), INT32_MAX - 1);
  const Tensor sources = empty({table.rows()}, {.dtype = DType::Int32});
  const Tensor targets = empty({table.rows()}, {.dtype = DType::Int32});
  const Ends ends{
      table, {source, target}, {sources.mutable_data<int32_t>(), targets.mutable_data<int32_t>()}};
  draft.nodes ? find_known_nodes(ends, draft) : gather_nodes(ends, draft);
  for (int64_t i = 0; i < ends.size(); ++i) {
    if (ends.node(i) == NodeIds::kNone)
      table.fail_at(i / 2, ends.columns[i % 2], why_unknown(ends.cell(i), draft));
  }
  return graph_of_valid_edges(sources, targets, *draft.nodes);
}

}  // namespace edgefuse::detail
