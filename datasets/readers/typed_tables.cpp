#include <algorithm>
#include <cmath>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/datasets/readers/readers.h>
#include <edgefuse/datasets/readers/typed_drafts.h>

namespace edgefuse {
namespace {

using detail::TypeDraft;

/// Matrices one below another, each in columns of its own, and if `marks` after one that says
/// which.
Tensor block_diagonal(const std::vector<std::pair<int64_t, Tensor>>& rows_and_blocks, bool marks) {
  int64_t row = 0, column = marks ? std::ssize(rows_and_blocks) : 0, height = 0, width = column;
  for (const auto& [rows, block] : rows_and_blocks) {
    height += rows;
    width += block.defined() ? block.size(1) : 0;
  }
  if (width == 0) return {};
  Tensor all = zeros({height, width});
  for (int64_t number = 0; const auto& [rows, block] : rows_and_blocks) {
    const Tensor own = all.slice(0, row, row + rows);
    row += rows;
    if (marks) own.select(1, number++).assign(ones({}));
    if (!block.defined()) continue;
    own.slice(1, column, column + block.size(1)).assign(block);
    column += block.size(1);
  }
  return all;
}

/// Vectors one after another, with `blank` for those that are undefined; or undefined if all are.
Tensor joined(const std::vector<std::pair<int64_t, Tensor>>& rows_and_parts, double blank,
              DType dtype) {
  if (std::ranges::none_of(rows_and_parts, [](const auto& part) { return part.second.defined(); }))
    return {};
  std::vector<Tensor> parts;
  parts.reserve(rows_and_parts.size());
  for (const auto& [rows, part] : rows_and_parts)
    parts.push_back(part.defined() ? part : full({rows}, blank, {dtype}));
  return cat(parts);
}

void take_labels(const TypeDraft& type, Dataset& data) {
  const Dataset& own = type.draft.data;
  const int64_t nodes = data.graph.num_nodes();
  data.y = own.y.dim() == 1 ? full({nodes}, -1, like(own.y)) : full({nodes, own.y.size(1)}, NAN);
  data.y.slice(0, type.first, type.first + type.count()).assign(own.y);
  data.task = own.task;
  data.class_names = own.class_names;
  if (!type.draft.has_split) return;
  for (const auto part : {&Dataset::train, &Dataset::val, &Dataset::test})
    data.*part = own.*part + type.first;
}

void join_nodes(detail::TypedParts& drafts, Dataset& data, Encoding& encoding) {
  std::vector<std::string> ids;
  std::vector<std::pair<int64_t, Tensor>> features, times;
  bool has_features = false, is_timed = false;
  for (auto& [name, type] : drafts.types) {
    type.first = std::ssize(ids);
    for (int64_t node = 0; node < type.count(); ++node)
      ids.push_back(name + ':' +
                    (type.draft.ids ? type.draft.ids->names()[node] : std::to_string(node)));
    features.emplace_back(type.count(), type.draft.data.x);
    times.emplace_back(type.count(), type.draft.data.node_time);
    is_timed = is_timed || (type.is_labelled && type.draft.data.node_time.defined());
    has_features = has_features || type.draft.data.x.defined();
    encoding.node_types.push_back(
        {name, type.draft.encoding.nodes, type.draft.encoding.node_roles, "", type.is_labelled});
  }
  // Degrees, which would stand in for features, count later edges.
  if (has_features || is_timed) data.x = block_diagonal(features, features.size() > 1);
  if (is_timed) data.node_time = joined(times, NAN, DType::Float64);
  data.ids = std::make_shared<const std::vector<std::string>>(std::move(ids));
}

void join_edges(const detail::TypedParts& drafts, Dataset& data, Encoding& encoding) {
  std::vector<Tensor> ends;
  std::vector<std::pair<int64_t, Tensor>> features, times, splits;
  const auto add = [&](const Tensor& sources, const Tensor& targets,
                       const detail::EdgeDraft& edges) {
    for (int way = 0; way < (data.preprocessing.reverse_relations ? 2 : 1); ++way) {
      ends.push_back(way == 0 ? stack({sources, targets}) : stack({targets, sources}));
      features.emplace_back(sources.numel(), edges.is_labelled ? Tensor() : edges.values);
      times.emplace_back(sources.numel(), edges.times);
      splits.emplace_back(sources.numel(), edges.split);
    }
  };
  for (const auto& [type, edges] : drafts.relations) {
    const Tensor sources = edges.ends[0].to(DType::Int64) + drafts.types.at(type.source).first;
    const Tensor targets = edges.ends[1].to(DType::Int64) + drafts.types.at(type.target).first;
    if (edges.is_labelled) {
      const Tensor rows = arange(sources.numel()) + drafts.types.at(type.relation).first;
      add(sources, rows, edges);
      add(targets, rows, edges);
    } else {
      add(sources, targets, edges);
    }
    encoding.edge_types.push_back({to_string(type), edges.encoding.edges, edges.encoding.edge_roles,
                                   edges.encoding.weight, edges.is_labelled});
  }
  data.graph = Graph(cat(ends, 1), std::ssize(*data.ids));
  data.edge_time = joined(times, NAN, DType::Float64);
  data.edge_split = joined(splits, 0, DType::Int64);

  const auto& [type, edges] = *drafts.relations.begin();
  const bool has_two_sides =
      drafts.relations.size() == 1 && type.source != type.target && !edges.is_labelled;
  if (has_two_sides) encoding.sides = {type.source, type.target};
  data.edge_attr = block_diagonal(features, features.size() > 1 && !has_two_sides);
}

}  // namespace

Dataset detail::read_typed_tables(const TypedTables& tables, const LoadOptions& options) {
  TypedDrafts drafts(tables, options);
  return join_types(drafts, options);
}

Dataset detail::join_types(TypedParts& drafts, const LoadOptions& options) {
  Dataset data{.preprocessing = options};
  Encoding encoding;
  join_nodes(drafts, data, encoding);
  join_edges(drafts, data, encoding);
  bool has_split = false;
  for (const auto& [name, type] : drafts.types) {
    if (!type.draft.data.y.defined()) continue;
    take_labels(type, data);
    has_split = type.draft.has_split;
  }
  encoding.classes = data.class_names;
  data.preprocessing.encoding = std::move(encoding);
  mark_as_just_read(data.preprocessing);
  return has_split ? data : with_usual_split(data, options);
}

std::pair<int64_t, int64_t> nodes_of_type(const Dataset& data, const std::string& type) {
  const std::string prefix = type + ':';
  int64_t first = 0;
  while (first < data.graph.num_nodes() && !data.id(first).starts_with(prefix)) ++first;
  int64_t end = first;
  while (end < data.graph.num_nodes() && data.id(end).starts_with(prefix)) ++end;
  if (first == end) fail("{} has no nodes of the type {}", data.name, detail::in_quotes(type));
  return {first, end};
}

std::pair<int64_t, int64_t> detail::labelled_type_or_all(const Dataset& data) {
  const Encoding encoding = data.preprocessing.encoding.value_or(Encoding());
  for (const TableEncoding& type : encoding.node_types) {
    if (type.is_labelled) return nodes_of_type(data, type.name);
  }
  return {0, data.num_nodes()};
}

}  // namespace edgefuse
