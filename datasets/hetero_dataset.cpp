#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/ops/indexing.h>
#include <edgefuse/core/ops/reductions.h>
#include <edgefuse/datasets/hetero_dataset.h>
#include <edgefuse/datasets/tables/features.h>
#include <edgefuse/datasets/typed_tables.h>

namespace edgefuse {
namespace {

using Ranges = std::map<std::string, std::pair<int64_t, int64_t>>;

int64_t width_of(const TableEncoding& table) {
  int64_t width = 0;
  for (const ColumnEncoding& column : table.columns) width += detail::width_of(column);
  return width;
}

EdgeType edge_type_of(const TableEncoding& table) {
  const std::optional<EdgeType> type = detail::edge_type_named(table.name);
  if (!type) fail("{} is no type of edge", detail::in_quotes(table.name));
  return *type;
}

bool has_any(const Tensor& times) { return any(eq(times, times)).item<bool>(); }

void take_nodes(const Dataset& data, const Encoding& encoding, const Ranges& ranges,
                HeteroDataset& typed) {
  const LoadOptions& done = data.preprocessing;
  const int64_t degrees = done.add_degrees || done.has_degree_features ? 2 : 0;
  const int64_t end = data.num_features() - degrees, types = std::ssize(encoding.node_types);
  int64_t column = types > 1 && end > 0 ? types : 0;
  for (const TableEncoding& type : encoding.node_types) {
    int64_t width = width_of(type);
    for (const TableEncoding& rows : encoding.edge_types) {
      if (rows.is_labelled && edge_type_of(rows).relation == type.name) width = width_of(rows);
    }
    const auto [first, last] = ranges.at(type.name);
    const Tensor x = data.x.slice(0, first, last);
    typed.x[type.name] =
        width + degrees > 0
            ? cat({x.slice(1, column, column + width), x.slice(1, end, end + degrees)}, 1)
            : ones({last - first, 1}, like(x));
    column += width;
    if (data.node_time.defined() && has_any(data.node_time.slice(0, first, last)))
      typed.node_time[type.name] = data.node_time.slice(0, first, last);
    if (!type.is_labelled || !data.y.defined()) continue;
    typed.labelled = type.name;
    typed.y = data.y.slice(0, first, last).clone();
    typed.train = data.train - first;
    typed.val = data.val - first;
    typed.test = data.test - first;
  }
}

/// In the order of their marks among the edges' features, with the width of their own.
std::vector<std::pair<EdgeType, int64_t>> edge_types_of(const Encoding& encoding,
                                                        bool has_reverses) {
  std::vector<std::pair<EdgeType, int64_t>> types;
  const auto add = [&](const EdgeType& type, int64_t width) {
    types.emplace_back(type, width);
    if (has_reverses) types.emplace_back(detail::reverse_of(type), width);
  };
  for (const TableEncoding& table : encoding.edge_types) {
    const EdgeType type = edge_type_of(table);
    if (table.is_labelled) {
      add({type.source, type.relation + "_source", type.relation}, 0);
      add({type.target, type.relation + "_target", type.relation}, 0);
    } else {
      add(type, width_of(table));
    }
  }
  return types;
}

void take_edges(const Dataset& data, const Encoding& encoding, const Ranges& ranges,
                HeteroDataset& typed) {
  const auto types = edge_types_of(encoding, data.preprocessing.reverse_relations);
  const bool has_marks = types.size() > 1 && encoding.sides.empty();
  const Tensor &sources = data.graph.sources().index(), &targets = data.graph.targets().index();
  HeteroEdgeValues ends;
  int64_t number = 0, column = has_marks ? std::ssize(types) : 0;
  for (const auto& [type, width] : types) {
    const auto [first, last] = ranges.at(type.source);
    const Tensor own = mask_to_index(has_marks ? data.edge_attr.select(1, number++) > 0
                                               : (sources >= first) & (sources < last));
    ends[type] =
        stack({sources.rows(own) - first, targets.rows(own) - ranges.at(type.target).first});
    if (width > 0)
      typed.edge_attr[type] = data.edge_attr.slice(1, column, column + width).rows(own);
    column += width;
    if (data.edge_time.defined() && has_any(data.edge_time.rows(own)))
      typed.edge_time[type] = data.edge_time.rows(own);
  }
  std::map<std::string, Size> counts;
  for (const auto& [type, range] : ranges) counts[type] = range.second - range.first;
  typed.graph = HeteroGraph(ends, counts);
}

}  // namespace

std::map<std::string, int64_t> HeteroDataset::in_channels() const {
  std::map<std::string, int64_t> widths;
  for (const auto& [type, features] : x) widths[type] = features.size(1);
  return widths;
}

HeteroDataset to_hetero(const Dataset& data) {
  if (!detail::is_typed(data)) fail("to_hetero: {} has no types of nodes", data.name);
  if (data.task == Task::Link || data.preprocessing.known_ids || data.preprocessing.undirected)
    fail("to_hetero: it takes {} as its tables are, with no link task, id features or added edges",
         data.name);
  const Encoding encoding = data.preprocessing.encoding.value_or(Encoding());
  Ranges ranges;
  for (const TableEncoding& type : encoding.node_types)
    ranges[type.name] = nodes_of_type(data, type.name);
  HeteroDataset typed;
  take_nodes(data, encoding, ranges, typed);
  take_edges(data, encoding, ranges, typed);
  return typed;
}

}  // namespace edgefuse
