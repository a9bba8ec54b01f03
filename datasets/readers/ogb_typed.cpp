#include <algorithm>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/environment.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/datasets/detail/files.h>
#include <edgefuse/datasets/formats/declared_sizes.h>
#include <edgefuse/datasets/readers/array_values.h>
#include <edgefuse/datasets/readers/ogb_folder.h>
#include <edgefuse/datasets/readers/readers.h>
#include <edgefuse/datasets/readers/typed_drafts.h>
#include <edgefuse/datasets/text/number_table.h>
#include <edgefuse/datasets/text/numbers.h>

namespace edgefuse::detail::ogb {
namespace {

namespace fs = std::filesystem;

Table table_in(const Folder& set, const char* stem, bool has_header) {
  const fs::path file = csv_file(set.raw() / stem);
  if (file.empty()) fail("it has no {}.csv.gz", stem);
  return concerning(stem, [&] { return Table(read_table_text(file), {.header = has_header}); });
}

// Each becomes part of a path and of an id.
std::string checked_name(std::string_view name) {
  if (name.empty() || name == ".." || name.find_first_of("/:") != std::string_view::npos)
    fail("{} cannot name a type", in_quotes(name));
  return std::string(name);
}

Tensor numbers_in(const fs::path& stem, DType dtype, std::optional<int64_t> rows = {}) {
  const fs::path file = csv_file(stem);
  return file.empty() ? Tensor() : read_number_table(file, dtype, rows);
}

std::vector<ColumnEncoding> as_one_vector(const char* name, const Tensor& features) {
  std::vector<ColumnEncoding> columns;
  for (int64_t i = 0; features.defined() && i < features.size(1); ++i)
    columns.push_back({.name = name, .element = i});
  return columns;
}

void read_type(const Folder& set, const std::string& name, TypeDraft& type) {
  Dataset& data = type.draft.data;
  data = dataset_read_by(type.options);
  data.graph = Graph(empty({2, 0}, {DType::Int32}), type.count());
  if (const Tensor x = numbers_in(set.raw() / "node-feat" / name / "node-feat", DType::Float32);
      x.defined())
    data.x = as_features(x);
  if (data.x.defined() && data.num_nodes() != type.count())
    fail("num-node-dict counts {}, but node-feat has {}", type.count(), data.num_nodes());
  type.draft.encoding.nodes = as_one_vector("node-feat", data.x);

  const Tensor labels =
      numbers_in(set.raw() / "node-label" / name / "node-label", DType::Float32, type.count());
  if (!labels.defined()) return;
  data.y = labels_from(labels, type.count(), type.options.task, data);
  type.is_labelled = true;
  const std::vector<fs::path> schemes = set.split_schemes();
  if (schemes.empty() || type.options.columns.split == "none") return;
  if (schemes.size() > 1) warn(fmt::format("of several splits, using {}", schemes[0].string()));
  if (!fs::is_directory(schemes[0] / name))
    fail("split/{} has no folder for them", schemes[0].filename().string());
  data.train = data.val = data.test = {};
  read_split(schemes[0] / name, data, labels);
  for (Tensor* split : {&data.train, &data.val, &data.test}) {
    if (!split->defined()) *split = empty({0}, {DType::Int64});
  }
  type.draft.has_split = true;
}

EdgeDraft read_relation(const fs::path& folder, int64_t sources, int64_t targets) {
  const Tensor edges = numbers_in(folder / "edge", DType::Int64);
  const Tensor count = numbers_in(folder / "num-edge-list", DType::Int64);
  if (!edges.defined() || edges.dim() != 2 || (edges.numel() > 0 && edges.size(1) != 2))
    fail("they need an edge.csv.gz, with two nodes in each row");
  if (count.defined() && count.sum().item<int64_t>() != edges.size(0))
    fail("num-edge-list counts {} edges, but there are {}: is a file cut short?",
         count.sum().item<int64_t>(), edges.size(0));
  const Graph graph(edges.reshape({edges.size(0), 2}).transpose(), sources, targets);
  EdgeDraft draft{{graph.sources().index(), graph.targets().index()}};
  if (const Tensor values = numbers_in(folder / "edge-feat", DType::Float32); values.defined())
    draft.values = as_edge_features(values, graph.num_edges());
  draft.encoding.edges = as_one_vector("edge-feat", draft.values);
  return draft;
}

}  // namespace

Dataset read_typed(const Folder& set, const LoadOptions& options) {
  const Table counts = table_in(set, "num-node-dict", true);
  const Table triplets = table_in(set, "triplet-type-list", false);
  if (counts.rows() != 1) fail("num-node-dict must have one row, as only one typed graph is read");
  if (triplets.columns() != 3 || triplets.rows() == 0)
    fail("triplet-type-list must have rows of a source, a relation and a target");
  uint64_t bytes = 0;
  for (const auto& entry : fs::recursive_directory_iterator(set.raw()))
    bytes += entry.is_regular_file() ? entry.file_size() : 0;

  TypedParts parts;
  for (int column = 0; column < counts.columns(); ++column) {
    const std::string name = checked_name(counts.name(column));
    TypeDraft& type = parts.types.try_emplace(name, options).first->second;
    concerning("the nodes " + in_quotes(name), [&] {
      type.draft.nodes = whole_number(counts.cell(0, column));
      if (type.count() < 1) fail("num-node-dict does not count any");
      check_count_for_bytes(type.count(), "nodes", bytes);
      read_type(set, name, type);
    });
  }
  if (std::ranges::count_if(parts.types, [](const auto& one) { return one.second.is_labelled; }) >
      1)
    fail("several of its types have labels, and only one may");
  for (int64_t row = 0; row < triplets.rows(); ++row) {
    const auto name = [&](int column) { return checked_name(triplets.cell(row, column)); };
    const EdgeType type{name(0), name(1), name(2)};
    concerning("the edges " + to_string(type), [&] {
      if (!parts.types.contains(type.source) || !parts.types.contains(type.target))
        fail("num-node-dict lacks one of their ends");
      parts.relations[type] =
          read_relation(set.raw() / "relations" /
                            fmt::format("{}___{}___{}", type.source, type.relation, type.target),
                        parts.types.at(type.source).count(), parts.types.at(type.target).count());
    });
  }
  Dataset data = join_types(parts, options);
  data.preprocessing.scale_features = false;
  return data;
}

}  // namespace edgefuse::detail::ogb
