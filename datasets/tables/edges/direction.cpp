#include <algorithm>
#include <numeric>
#include <set>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/detail/adjacency.h>
#include <edgefuse/datasets/detail/edge_values.h>
#include <edgefuse/datasets/tables/column_names.h>
#include <edgefuse/datasets/tables/edges/direction.h>
#include <edgefuse/datasets/text/numbers.h>
#include <edgefuse/datasets/transforms.h>

namespace edgefuse::detail {
namespace {

// Empty unless each cell says Directed or Undirected; or under such a name, true or false.
std::vector<bool> directions_in(const Table& table, int column) {
  const std::string name = plain_name(table.name(column));
  const bool holds_truths =
      is_one_of(name, {"directed", "isdirected", "undirected", "isundirected"});
  std::vector<bool> is_undirected;
  bool says_any = false;
  for (int64_t row = 0; row < table.rows(); ++row) {
    const std::string word = lowercase(table.cell(row, column));
    const bool is_true = word == "1" || truth_of(word) == true;
    const bool is_a_truth = holds_truths && (is_true || word == "0" || truth_of(word) == false);
    if (!is_a_truth && !is_one_of(word, {"directed", "undirected", ""})) return {};
    says_any = says_any || !word.empty();
    is_undirected.push_back(is_a_truth ? is_true == name.ends_with("undirected")
                                       : word == "undirected");
  }
  return says_any ? is_undirected : std::vector<bool>();
}

}  // namespace

std::vector<bool> undirected_rows(Columns& columns) {
  const Table& table = columns.table();
  for (const int column : columns.free_columns()) {
    std::vector<bool> is_undirected = directions_in(table, column);
    if (is_undirected.empty()) continue;
    columns.claim(column, "direction");
    return std::ranges::count(is_undirected, true) > 0 ? is_undirected : std::vector<bool>();
  }
  const std::vector<std::string> comment = words_of(table.comment());
  const bool says_so = !comment.empty() && is_one_of(comment.front(), {"undirected", "sym"});
  return says_so ? std::vector<bool>(table.rows(), true) : std::vector<bool>();
}

Dataset with_reverses(Dataset data, const std::vector<bool>& is_undirected) {
  if (std::ranges::count(is_undirected, false) == 0) return to_undirected(std::move(data));
  auto edges = EdgeList::of(data.graph);
  std::set<std::pair<int32_t, int32_t>> linked;
  std::vector<int64_t> origins(is_undirected.size());
  std::iota(origins.begin(), origins.end(), 0);
  for (const int64_t edge : origins) linked.emplace(edges.sources[edge], edges.targets[edge]);
  for (int64_t edge = 0; edge < std::ssize(is_undirected); ++edge) {
    const int32_t source = edges.sources[edge], target = edges.targets[edge];
    if (!is_undirected[edge] || !linked.emplace(target, source).second) continue;
    edges.add(target, source);
    origins.push_back(edge);
  }
  data.graph = std::move(edges).into_graph(data.graph.num_nodes());
  take_edge_values(data, tensor(origins));
  return data;
}

}  // namespace edgefuse::detail
