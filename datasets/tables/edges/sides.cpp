#include <algorithm>
#include <span>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/tables/column_names.h>
#include <edgefuse/datasets/tables/edges/sides.h>
#include <edgefuse/datasets/text/numbers.h>

namespace edgefuse::detail {
namespace {

std::array<std::string, 2> side_names(const Table& table, std::array<int, 2> ends,
                                      const LoadOptions& options) {
  // A model's ids stay the same in a table with other names.
  if (options.encoding && !options.encoding->sides.empty())
    return {options.encoding->sides[0], options.encoding->sides[1]};
  std::array names{table.name(ends[0]), table.name(ends[1])};
  for (std::string& name : names) std::erase(name, ':');
  if (table.has_header() && names[0] != names[1]) return names;
  return {"source", "target"};
}

// Whether each column numbers its own things from 0 or 1, up to counts that differ. Loops must
// occur, as they do where numbers meet by chance: a tree's parents and children have none.
bool look_numbered_apart(const Endpoints& nodes, int64_t count) {
  const std::array ends{std::span(nodes[0].data<int32_t>(), nodes[0].numel()),
                        std::span(nodes[1].data<int32_t>(), nodes[1].numel())};
  constexpr size_t kEdgesBeyondChance = 50;
  if (ends[0].size() < kEdgesBeyondChance ||
      std::ranges::mismatch(ends[0], ends[1], std::not_equal_to()).in1 == ends[0].end())
    return false;
  std::array<int64_t, 2> ranges{};
  for (const int side : {0, 1}) {
    std::vector<bool> is_named(count);
    for (const int32_t node : ends[side]) is_named[node] = true;
    ranges[side] = std::ranges::max(ends[side]) + 1;
    if (10 * std::ranges::count(is_named, true) < 8 * ranges[side]) return false;
  }
  return 10 * std::ranges::min(ranges) < 9 * std::ranges::max(ranges);
}

}  // namespace

void order_as_sides(const Table& table, std::array<int, 2>& ends, const LoadOptions& options) {
  if (!options.encoding || options.encoding->sides.empty() || !table.has_header()) return;
  const std::vector<std::string>& sides = options.encoding->sides;
  for (const int end : {0, 1}) {
    const NodeKinds straight = kinds_named(sides[end], table.name(ends[end]));
    const NodeKinds crossed = kinds_named(sides[1 - end], table.name(ends[end]));
    if (straight > crossed) return std::swap(ends[0], ends[1]);
  }
}

void separate_sides(const Table& table, std::array<int, 2> ends, const Endpoints& nodes,
                    GraphDraft& draft) {
  const LoadOptions& options = draft.options;
  std::optional<bool> are_two = options.columns.bipartite;
  // A model that knows ids must meet them as it did.
  if (!are_two && options.known_ids && options.encoding) are_two = !options.encoding->sides.empty();
  const std::vector<std::string> comment = words_of(table.comment());
  const bool konect_says_so = !comment.empty() && comment.front() == "bip";
  NodeKinds kinds =
      konect_says_so ? NodeKinds::Two : kinds_named(table.name(ends[0]), table.name(ends[1]));
  if (!table.has_header() && !konect_says_so && draft.nodes_file.empty() && !options.encoding &&
      look_numbered_apart(nodes, *draft.nodes))
    kinds = NodeKinds::Open;
  if (!are_two.value_or(options.version > 1 && kinds != NodeKinds::One)) return;

  std::array<std::vector<bool>, 2> is_on;
  for (const int side : {0, 1}) {
    is_on[side].resize(*draft.nodes);
    for (const int32_t node : std::span(nodes[side].data<int32_t>(), table.rows()))
      is_on[side][node] = true;
  }
  int64_t shared = 0;
  while (shared < draft.nodes && !(is_on[0][shared] && is_on[1][shared])) ++shared;
  const bool overlap = shared < draft.nodes;
  const auto in_both = [&] {
    return fmt::format("the id {} is in both {} and {}",
                       in_quotes(draft.ids ? draft.ids->names()[shared] : std::to_string(shared)),
                       in_quotes(table.name(ends[0])), in_quotes(table.name(ends[1])));
  };
  if (!draft.nodes_file.empty()) {
    if (!overlap || (!are_two && kinds == NodeKinds::Open)) return;
    fail(
        "{}, which are two kinds of node, but {} has one row for it. Give each kind ids of its "
        "own, or give --bipartite off if it is one node",
        in_both(), draft.nodes_file);
  }
  // Numbers meet by chance, and texts do not.
  const std::vector<std::string> ids = draft.ids->names();
  const bool are_numbers =
      std::ranges::all_of(ids, [](const std::string& id) { return whole_number(id).has_value(); });
  if (!are_two && kinds == NodeKinds::Open && overlap && are_numbers) {
    fail(
        "{}, and nothing shows whether that is one node or two. Give --bipartite on if "
        "each column has ids of its own, as users and items do, or else --bipartite off",
        in_both());
  }
  if (!are_two.value_or(kinds == NodeKinds::Two && (overlap || are_numbers))) return;

  const std::array<std::string, 2> names = side_names(table, ends, options);
  NodeIds& separate = draft.ids.emplace();
  for (const int side : {0, 1}) {
    std::vector<int32_t> places(ids.size());
    for (size_t node = 0; node < ids.size(); ++node) {
      if (!is_on[side][node]) continue;
      const std::string id = id_prefix(names[side]) + ids[node];
      places[node] = separate.insert(id, NodeIds::hash(id));
    }
    for (int32_t& node : std::span(nodes[side].data_to_fill<int32_t>(), table.rows()))
      node = places[node];
  }
  draft.nodes = std::ssize(separate.names());
  draft.encoding.sides = {names[0], names[1]};
  draft.data.preprocessing.columns.bipartite = true;
}

std::array<std::string, 2> ids_of_pair(const Dataset& data, int64_t first, int64_t second) {
  std::array ids{data.id(first), data.id(second)};
  const std::optional<Encoding>& encoding = data.preprocessing.encoding;
  if (!encoding || encoding->sides.empty()) return ids;
  const std::array prefixes{id_prefix(encoding->sides[0]), id_prefix(encoding->sides[1])};
  for (const int source : {0, 1}) {
    if (ids[source].starts_with(prefixes[0]) && ids[1 - source].starts_with(prefixes[1]))
      return {ids[source].substr(prefixes[0].size()), ids[1 - source].substr(prefixes[1].size())};
  }
  return ids;
}

}  // namespace edgefuse::detail
