#include <variant>

#include <edgefuse/core/environment.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/files.h>
#include <edgefuse/datasets/detail/files.h>
#include <edgefuse/datasets/formats/matrix_market.h>
#include <edgefuse/datasets/readers/array_values.h>
#include <edgefuse/datasets/readers/readers.h>
#include <edgefuse/datasets/tables/column_choices.h>
#include <edgefuse/datasets/tables/edges/direction.h>
#include <edgefuse/datasets/tables/graph_column.h>
#include <edgefuse/datasets/tables/graph_tables.h>
#include <edgefuse/datasets/tables/time_column.h>
#include <edgefuse/datasets/text/other_formats.h>
#include <edgefuse/datasets/text/text_file.h>
#include <edgefuse/datasets/transforms.h>

namespace edgefuse::detail {
namespace {

namespace fs = std::filesystem;

/// A file as its first bytes show it to be: an array, a sparse matrix, or the text of a table.
std::variant<Array, SparseMatrix, std::string> read_any(const fs::path& path, int version) {
  if (first_bytes(path, kNpyMagic.size()) == kNpyMagic) return read_npy(path);
  if (lowercase(path.extension().string()) == ".npz") return ArraySet::of_npz(path).read_sparse("");
  std::string text = read_text(path, version);
  if (is_matrix_market(text)) return parse_matrix_market(text);
  // As a table, its line of sizes would pass for a row.
  if (lowercase((path.extension() == ".gz" ? path.stem() : path).extension().string()) == ".mtx") {
    fail(
        "it does not begin with a line such as '%%MatrixMarket matrix coordinate real general': "
        "add one, or if it is a plain table, rename it to .txt");
  }
  if (version > 1) refuse_text_formats(text);
  return text;
}

/// Returns whether it was a table.
bool read_nodes(const fs::path& path, GraphDraft& draft) {
  auto contents = read_any(path, draft.options.version);
  if (auto* text = std::get_if<std::string>(&contents)) {
    read_node_table(path, std::move(*text), draft);
    return true;
  }
  const auto* array = std::get_if<Array>(&contents);
  draft.data.x =
      as_features(array != nullptr ? array->numbers() : std::get<SparseMatrix>(contents).dense());
  draft.nodes = draft.data.num_nodes();
  return false;
}

Edges edges_of(const Tensor& array, std::optional<int64_t> nodes) {
  if (array.dim() == 2 && array.size(0) == array.size(1) && array.size(0) > 2) {
    SparseMatrix adjacency(array.size(0), array.size(1));
    const std::vector<double> values = array.to_vector<double>();
    for (int64_t i = 0; i < std::ssize(values); ++i)
      adjacency.add(i / array.size(0), i % array.size(0), values[i]);
    return adjacency.edges();
  }
  if (!nodes) {
    constexpr double kMostNodesAnEdge = 1000;
    const double last = array.numel() > 0 ? array.flatten().max(0).item() : 0;
    if (!(last < kMostNodesAnEdge * static_cast<double>(array.numel() + 1)))
      fail("it names the node {}, but has only {} edges: give the nodes too", last,
           array.numel() / 2);
    nodes = std::max(0.0, last) + 1;
  }
  return {as_graph(array, *nodes), {}};
}

void read_edges(const fs::path& path, GraphDraft& draft, decltype(&read_edge_table) read_table) {
  auto contents = read_any(path, draft.options.version);
  if (auto* text = std::get_if<std::string>(&contents)) {
    read_table(path, std::move(*text), draft);
    return;
  }
  const auto* array = std::get_if<Array>(&contents);
  const auto [graph, weights] = array != nullptr ? edges_of(array->numbers(), draft.nodes)
                                                 : std::get<SparseMatrix>(contents).edges();
  if (draft.nodes && graph.num_nodes() != draft.nodes)
    fail("it has {} nodes, but {} has {}", graph.num_nodes(), draft.nodes_file, *draft.nodes);
  if (draft.ids && draft.ids->names().front() != "0")
    warn(fmt::format("{}: taking its numbers for the rows of {}, and not for the ids there",
                     path.string(), draft.nodes_file));
  if (draft.options.columns.bipartite == true)
    fail("--bipartite on is for a table of edges, and this is an array");
  draft.nodes = graph.num_nodes();
  draft.data.graph = graph;
  draft.data.edge_weight = weights;
}

void read_label_file(const fs::path& path, GraphDraft& draft) {
  auto contents = read_any(path, draft.options.version);
  if (auto* text = std::get_if<std::string>(&contents)) {
    read_label_table(path, std::move(*text), draft);
    return;
  }
  const auto* array = std::get_if<Array>(&contents);
  draft.data.y =
      as_labels(array != nullptr ? *array : Array{std::get<SparseMatrix>(contents).dense()},
                *draft.nodes, draft.options.task, draft.data);
}

void refuse_node_columns(const TableOptions& columns, bool edges_have_a_split) {
  std::vector<std::string> names = columns.features;
  names.insert(names.end(), {columns.id, columns.graph, edges_have_a_split ? "" : columns.split});
  for (const std::string& name : names) {
    if (!name.empty() && name != "none")
      fail("there is no table of nodes (--nodes) to have the column {}", in_quotes(name));
  }
}

}  // namespace

void mark_as_just_read(LoadOptions& done) {
  done.normalize_features = done.undirected = done.has_degree_features = done.add_degrees = false;
  done.id_features = IdFeatures::Never;
  done.split = LoadOptions().split;
  done.split_seed = 0;
}

Dataset with_usual_split(const Dataset& data, const LoadOptions& options) {
  if (!data.labels().defined()) return data;
  Dataset split = data.is_timed() ? time_split(data, options.split)
                                  : random_split(data, options.split, options.split_seed);
  split.preprocessing.split_seed = options.split_seed;
  return split;
}

std::string read_table_text(const fs::path& path) {
  auto contents = read_any(path, LoadOptions().version);
  if (auto* text = std::get_if<std::string>(&contents)) return std::move(*text);
  fail("it is an array, and not a table with named columns");
}

Tensor read_pairs(const fs::path& path, const Dataset& data) {
  const LoadOptions as_edges{.encoding = data.preprocessing.encoding};
  GraphDraft draft{.options = as_edges,
                   .nodes = data.num_nodes(),
                   .nodes_file = data.name.empty() ? "the data" : data.name};
  if (as_edges.encoding) draft.encoding.sides = as_edges.encoding->sides;
  if (data.ids) {
    NodeIds& ids = draft.ids.emplace();
    int32_t node = 0;
    for (const std::string& id : *data.ids) {
      if (const int32_t first = ids.insert(id, NodeIds::hash(id)); first != node)
        fail("{}: nodes {} and {} of {} have the same id, {}, so pairs cannot name nodes by id",
             path.string(), first, node, data.name, in_quotes(id));
      ++node;
    }
  }
  concerning(path, [&] { read_edges(path, draft, read_pair_table); });
  return draft.data.graph.edge_index();
}

Dataset read_nodes_and_edges(const fs::path& nodes, const fs::path& edges,
                             const LoadOptions& options) {
  const std::vector<std::string>& label = options.columns.label;
  const bool has_label_file = label.size() == 1 && is_file(label.front());
  LoadOptions of_tables = options;
  if (has_label_file) of_tables.columns.label.clear();
  GraphDraft draft{.options = of_tables, .data = {.preprocessing = options}, .nodes_file = nodes};
  Dataset& data = draft.data;
  const bool has_node_table =
      !nodes.empty() && concerning(nodes, [&] { return read_nodes(nodes, draft); });
  concerning(edges, [&] { read_edges(edges, draft, read_edge_table); });
  if (!has_node_table && !options.encoding)
    refuse_node_columns(options.columns, data.edge_split.defined());
  check_times_compare(draft.time_columns);
  if (has_label_file) {
    concerning(label.front(), [&] { read_label_file(label.front(), draft); });
    data.preprocessing.columns.label = label;
  } else if (!has_node_table && !label.empty() && !options.encoding) {
    fail("there is no table of nodes to have the column {}, and no file of that name",
         in_quotes(label.front()));
  }
  for (const auto names : kChoicesForEitherTable) {
    for (const std::string& name : options.columns.*names) {
      if (!options.encoding && name != "none" && !draft.columns_met.contains(name))
        fail("neither table has the column {}", in_quotes(name));
    }
  }

  make_set_of_graphs(draft);
  if (draft.ids)
    data.ids = std::make_shared<const std::vector<std::string>>(std::move(*draft.ids).take_names());
  draft.encoding.classes = data.class_names;
  data.preprocessing.encoding = std::move(draft.encoding);
  mark_as_just_read(data.preprocessing);
  if (!has_node_table && data.x.defined()) data.preprocessing.scale_features = false;
  if (!draft.undirected.empty()) data = with_reverses(data, draft.undirected);
  return draft.has_split ? data : with_usual_split(data, options);
}

}  // namespace edgefuse::detail
