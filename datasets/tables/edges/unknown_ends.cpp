#include <algorithm>
#include <cmath>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/datasets/tables/edges/unknown_ends.h>
#include <edgefuse/datasets/tables/features.h>
#include <edgefuse/datasets/text/numbers.h>

namespace edgefuse::detail {
namespace {

std::string why_unknown(std::string_view id, const GraphDraft& draft) {
  if (id.empty()) return "the edge has an empty end";
  if (draft.nodes_file.empty()) return fmt::format("the edge has an empty end, {}", in_quotes(id));
  if (!draft.ids)
    return fmt::format("{} is not a node of {}, whose rows are 0 to {}", in_quotes(id),
                       draft.nodes_file, *draft.nodes - 1);
  const std::vector<std::string>& names = draft.ids->names();
  const auto similar = std::ranges::find(names, lowercase(id), lowercase);
  const std::vector<ColumnRole>& roles = draft.encoding.node_roles;
  const auto column = std::ranges::find(roles, "id", &ColumnRole::role);
  const std::string hint =
      similar != names.end() ? fmt::format(", which has {}", in_quotes(*similar))
      : column != roles.end()
          ? fmt::format(", whose column of ids (--id) is {}", in_quotes(column->name))
          : "";
  return fmt::format("{} is not an id in {}{}", in_quotes(id), draft.nodes_file, hint);
}

void drop_unknown_ends(Columns& columns, Endpoints& nodes) {
  const int64_t rows = columns.table().rows();
  const std::array ends{nodes[0].data<int32_t>(), nodes[1].data<int32_t>()};
  std::vector<bool> keep(rows);
  std::array<std::vector<int32_t>, 2> kept;
  for (int64_t row = 0; row < rows; ++row) {
    keep[row] = ends[0][row] != NodeIds::kNone && ends[1][row] != NodeIds::kNone;
    for (int end = 0; end < 2 && keep[row]; ++end) kept[end].push_back(ends[end][row]);
  }
  if (std::ssize(kept[0]) == rows) return;
  if (kept[0].empty())
    fail(
        "--unknown-ends drop would leave no edge: do --id, --source and --target name the right "
        "columns?");
  columns.note(fmt::format("dropping {} of its {} edges, which have an unknown end",
                           rows - std::ssize(kept[0]), rows));
  columns.keep_rows(keep);
  nodes = {tensor(kept[0]), tensor(kept[1])};
}

void add_unknown_ends(const Columns& columns, std::array<int, 2> ends, const Endpoints& nodes,
                      GraphDraft& draft) {
  const Table& table = columns.table();
  const std::array found{nodes[0].data_to_fill<int32_t>(), nodes[1].data_to_fill<int32_t>()};
  for (int64_t i = 0; i < 2 * table.rows(); ++i) {
    int32_t& node = found[i % 2][i / 2];
    const std::string_view id = table.cell(i / 2, ends[i % 2]);
    if (node != NodeIds::kNone || id.empty()) continue;
    node = draft.ids->find_any_spelling(id);
    if (node == NodeIds::kNone) node = draft.ids->insert(id, NodeIds::hash(id));
  }
  const int64_t added = std::ssize(draft.ids->names()) - *draft.nodes;
  if (added == 0) return;
  columns.note(
      fmt::format("adding {} nodes that only the edges name, as if their rows were empty", added));
  *draft.nodes += added;
  Dataset& data = draft.data;
  if (data.x.defined())
    data.x = cat({data.x, zeros({added, 1}) + encode_empty_row(draft.encoding.nodes)});
  if (data.node_time.defined())
    data.node_time = cat({data.node_time, full({added}, NAN, like(data.node_time))});
  if (data.y.defined()) {
    data.y = cat({data.y, data.y.dim() == 1 ? full({added}, -1, {.dtype = DType::Int64})
                                            : full({added, data.y.size(1)}, NAN)});
  }
}

}  // namespace

void refuse_unknown_ends(const Table& table, std::array<int, 2> ends, const Endpoints& nodes,
                         const GraphDraft& draft, std::string_view advice) {
  const std::array found{nodes[0].data<int32_t>(), nodes[1].data<int32_t>()};
  for (int64_t i = 0; i < 2 * table.rows(); ++i) {
    if (found[i % 2][i / 2] == NodeIds::kNone)
      table.fail_at(i / 2, ends[i % 2],
                    why_unknown(table.cell(i / 2, ends[i % 2]), draft) + std::string(advice));
  }
}

void settle_unknown_ends(Columns& columns, std::array<int, 2> ends, Endpoints& nodes,
                         GraphDraft& draft) {
  const UnknownEnds asked = draft.options.columns.unknown_ends;
  const bool can_add = draft.ids && !draft.nodes_file.empty();
  if (asked == UnknownEnds::Drop) drop_unknown_ends(columns, nodes);
  if (asked == UnknownEnds::Add && can_add) add_unknown_ends(columns, ends, nodes, draft);
  refuse_unknown_ends(columns.table(), ends, nodes, draft,
                      can_add && asked == UnknownEnds::Refuse
                          ? ". Give --unknown-ends drop to leave such edges out, or --unknown-ends "
                            "add to add their nodes"
                          : ". Give --unknown-ends drop to leave such edges out");
}

}  // namespace edgefuse::detail
