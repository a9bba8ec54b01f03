#include <algorithm>
#include <array>
#include <numeric>
#include <unordered_map>

#include <edgefuse/core/cpu/parallel.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/tables/edges/endpoints.h>
#include <edgefuse/datasets/tables/edges/sides.h>
#include <edgefuse/datasets/text/numbers.h>
#include <edgefuse/datasets/text/unicode.h>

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

// Ids of two sides begin with their side's name, which the cell may leave out.
int32_t node_named(std::string_view cell, int side, const GraphDraft& draft) {
  if (!draft.ids) {
    const int64_t row = whole_number(cell).value_or(-1);
    return row >= 0 && row < draft.nodes ? static_cast<int32_t>(row) : NodeIds::kNone;
  }
  const int32_t node = draft.ids->find_any_spelling(cell);
  if (node != NodeIds::kNone || draft.encoding.sides.empty()) return node;
  const bool is_a_float = cell.find_first_of(".,+") != std::string_view::npos && whole_number(cell);
  const std::string prefix = id_prefix(draft.encoding.sides[side]);
  const int32_t exact = draft.ids->find_any_spelling(prefix + std::string(cell));
  return exact == NodeIds::kNone && is_a_float
             ? draft.ids->find_any_spelling(prefix + std::to_string(*whole_number(cell)))
             : exact;
}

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
        ends.node(i) = node_named(ends.cell(i), i % 2, draft);
    }
  });
}

void renumber(const Ends& ends, const std::vector<int32_t>& places) {
  for (int64_t i = 0; i < ends.size(); ++i) {
    if (ends.node(i) != NodeIds::kNone) ends.node(i) = places[ends.node(i)];
  }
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
  renumber(ends, places);
}

// Among numbers, NaN or NULL is an empty cell. An accent is the same however it is composed.
void merge_spellings(const Ends& ends, NodeIds& ids) {
  const std::vector<std::string>& names = ids.names();
  const bool are_numbers = std::ranges::all_of(
      names, [](const std::string& id) { return whole_number(id) || means_missing(id); });
  if (are_numbers ? std::ranges::none_of(names, means_missing)
                  : std::ranges::all_of(names, is_ascii))
    return;
  NodeIds keys, merged;
  std::vector<int32_t> places;
  for (const std::string& id : names) {
    const std::string key = is_ascii(id) ? id : composed(id);
    places.push_back(are_numbers && means_missing(id) ? NodeIds::kNone
                                                      : keys.insert(key, NodeIds::hash(key)));
    if (keys.names().size() > merged.names().size()) merged.insert(id, NodeIds::hash(id));
  }
  ids = std::move(merged);
  renumber(ends, places);
}

// With no table of nodes to check them against, a slip makes a node of its own.
void note_odd_ids(const Columns& columns, const std::vector<std::string>& ids) {
  constexpr size_t kMostCompared = 100'000;
  const auto is_text = [](const std::string& id) { return !read_number(id).is_number(); };
  const auto texts = std::ranges::count_if(ids, is_text);
  if (texts > 0 && 4 * texts < std::ssize(ids))
    columns.note(fmt::format("taking {} for a node, though most ids are numbers",
                             in_quotes(*std::ranges::find_if(ids, is_text))));
  std::unordered_map<std::string, const std::string*> seen;
  for (size_t i = 0; texts > 0 && i < std::min(ids.size(), kMostCompared); ++i) {
    std::string key = is_ascii(ids[i]) ? lowercase(ids[i]) : folded(ids[i]);
    if (key.ends_with('.')) key.pop_back();
    if (const auto [entry, is_new] = seen.try_emplace(key, &ids[i]); !is_new) {
      columns.note(fmt::format("taking {} and {} for two nodes, as ids must match exactly",
                               in_quotes(*entry->second), in_quotes(ids[i])));
      return;
    }
  }
}

Endpoints endpoints_for(const Table& table) {
  if (table.rows() >= INT32_MAX)
    fail("it has {} edges; the limit is {}", table.rows(), INT32_MAX - 1);
  return {empty({table.rows()}, {.dtype = DType::Int32}),
          empty({table.rows()}, {.dtype = DType::Int32})};
}

}  // namespace

bool names_a_node(std::string_view cell, const GraphDraft& draft) {
  return node_named(cell, 0, draft) != NodeIds::kNone ||
         (!draft.encoding.sides.empty() && node_named(cell, 1, draft) != NodeIds::kNone);
}

Endpoints find_endpoints(const Table& table, std::array<int, 2> ends, const GraphDraft& draft) {
  Endpoints nodes = endpoints_for(table);
  find_known_nodes(
      {table, ends, {nodes[0].data_to_fill<int32_t>(), nodes[1].data_to_fill<int32_t>()}}, draft);
  return nodes;
}

Endpoints gather_endpoints(const Columns& columns, std::array<int, 2> ends, GraphDraft& draft) {
  Endpoints nodes = endpoints_for(columns.table());
  const Ends cells{
      columns.table(), ends, {nodes[0].data_to_fill<int32_t>(), nodes[1].data_to_fill<int32_t>()}};
  NodeIds& ids = draft.ids.emplace();
  for (int64_t first = 0; first < cells.size(); first += kBatch) {
    cells.look_up_batch(first, ids, [&](std::string_view id, uint64_t hash) {
      return id.empty() ? NodeIds::kNone : ids.insert(id, hash);
    });
  }
  if (draft.options.version > 1) merge_spellings(cells, ids);
  order_by_value(cells, ids);
  note_odd_ids(columns, ids.names());
  draft.nodes = std::ssize(ids.names());
  return nodes;
}

}  // namespace edgefuse::detail
