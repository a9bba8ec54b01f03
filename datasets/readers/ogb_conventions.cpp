// OGB keeps these facts in its Python package, and not in a set's files: `add_inverse_edge` in each
// master.csv, and the vocabularies in utils/features.py.

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <span>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/files.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/detail/adjacency.h>
#include <edgefuse/datasets/detail/edge_values.h>
#include <edgefuse/datasets/readers/ogb_folder.h>

namespace edgefuse::detail::ogb {
namespace {

namespace fs = std::filesystem;

/// A set that lists each undirected edge once.
struct UndirectedSet {
  std::string_view name;  ///< Or how it starts.
  std::string_view split;
  bool has_labels;
};

constexpr std::string_view kMolecules = "ogbg-mol";
constexpr auto kUndirectedSets =
    std::to_array<UndirectedSet>({{kMolecules, "scaffold", true},
                                  {"ogbg-ppa", "species", true},
                                  {"ogbn-proteins", "species", true},
                                  {"ogbn-products", "sales_ranking", true},
                                  {"ogbl-ppa", "throughput", false},
                                  {"ogbl-ddi", "target", false},
                                  {"ogbl-collab", "time", false}});
constexpr auto kDirectedSets = std::to_array<std::string_view>(
    {"ogbg-code", "ogbn-arxiv", "ogbn-papers", "ogbl-citation", "ogbl-wikikg", "ogbl-vessel"});

/// How many categories each column has, as AtomEncoder and BondEncoder take them.
constexpr std::array<int64_t, 9> kAtomCategories{119, 5, 12, 12, 10, 6, 6, 2, 2};
constexpr std::array<int64_t, 3> kBondCategories{5, 6, 2};

/// Wherever the set may be named, in OGB's spelling: its folder, its archive, and its README.
std::string names_of(const Folder& set, const fs::path& given) {
  constexpr size_t kTitleBytes = 40;
  const std::string readme = first_bytes(set.root() / "mapping" / "README.md", kTitleBytes);
  std::error_code ignored;
  std::string names =
      lowercase(fmt::format("{}/{}/{}", fs::canonical(set.root(), ignored).filename().string(),
                            given.filename().string(), readme.substr(0, readme.find('\n'))));
  std::ranges::replace(names, '_', '-');
  return names;
}

bool lists_edges_once(const Folder& set, std::string_view names, const Dataset& data) {
  const auto is_named = [&](std::string_view name) { return names.find(name) != names.npos; };
  if (std::ranges::any_of(kUndirectedSets, is_named, &UndirectedSet::name)) return true;
  if (std::ranges::any_of(kDirectedSets, is_named)) return false;
  // A renamed set is told by its split. Directed sets are split by time too, but have no weights.
  return std::ranges::any_of(kUndirectedSets, [&](const UndirectedSet& known) {
    return fs::is_directory(set.root() / "split" / known.split) &&
           known.has_labels == (set.has(kNodeLabels) || set.has(kGraphLabels)) &&
           (known.split != "time" || data.edge_weight.defined());
  });
}

bool has_one_way_edges(const Graph& graph) {
  bool found = false;
  Adjacency(graph).for_each_one_way_edge([&](int32_t, int32_t) { found = true; });
  return found;
}

// As OGB's reader does: each edge, even a loop or a repeated one, is followed by its reverse.
void interleave_reverses(Dataset& data) {
  const EdgeList once = EdgeList::of(data.graph);
  EdgeList twice;
  std::vector<int64_t> origins;
  const bool has_values = has_edge_values(data);
  for (int64_t edge = 0; edge < std::ssize(once.sources); ++edge) {
    twice.add(once.sources[edge], once.targets[edge]);
    twice.add(once.targets[edge], once.sources[edge]);
    if (has_values) origins.insert(origins.end(), 2, edge);
  }
  data.graph = std::move(twice).into_graph(data.graph.num_nodes());
  take_edge_values(data, tensor(origins));
}

/// Whether `table` has a column of whole numbers for each of `categories`.
bool holds_codes(const Tensor& table, std::span<const int64_t> categories) {
  return table.defined() && table.size(1) == std::ssize(categories) &&
         std::ranges::all_of(std::span(table.data<float>(), table.numel()),
                             [](float code) { return code == std::floor(code); });
}

/// What is wrong with the first code that is none of its column's categories, or "".
std::string stray_code(const Tensor& codes, std::span<const int64_t> categories, const Part& part) {
  const std::span cells(codes.data<float>(), codes.numel());
  for (size_t cell = 0; cell < cells.size(); ++cell) {
    const size_t column = cell % categories.size();
    if (cells[cell] < 0 || cells[cell] >= static_cast<float>(categories[column])) {
      return fmt::format("{}: row {}, column {} is {}, but OGB's codes there are 0 to {}",
                         part.table, cell / categories.size() + 1, column + 1, cells[cell],
                         categories[column] - 1);
    }
  }
  return "";
}

// A linear layer over these is the sum of embeddings that OGB's encoders take.
Tensor one_hot_columns(const Tensor& codes, std::span<const int64_t> categories) {
  Tensor features = zeros({codes.size(0), std::reduce(categories.begin(), categories.end())});
  const auto* code = codes.data<float>();
  auto* next = features.data_to_fill<float>();
  for (int64_t row = 0; row < codes.size(0); ++row) {
    for (const int64_t count : categories) {
      next[static_cast<int64_t>(*code++)] = 1;
      next += count;
    }
  }
  return features;
}

/// Returns whether the set is one of molecules: by its name, or because every code fits.
bool encode_molecules(bool is_named_so, Dataset& data) {
  if (!holds_codes(data.x, kAtomCategories)) return false;
  const bool has_bonds = holds_codes(data.edge_attr, kBondCategories);
  if (!is_named_so && !has_bonds) return false;
  std::string stray = stray_code(data.x, kAtomCategories, kNodeFeatures);
  if (stray.empty() && has_bonds)
    stray = stray_code(data.edge_attr, kBondCategories, kEdgeFeatures);
  if (!stray.empty()) {
    if (is_named_so) fail("{}", stray);
    return false;
  }
  data.x = one_hot_columns(data.x, kAtomCategories);
  if (has_bonds) data.edge_attr = one_hot_columns(data.edge_attr, kBondCategories);
  return true;
}

}  // namespace

void apply_conventions(const Folder& set, const fs::path& given, Dataset& data) {
  const std::string names = names_of(set, given);
  const bool are_molecules = encode_molecules(names.find(kMolecules) != std::string::npos, data);
  // OGB adds nothing to an archive's edges; and its smiles2graph() lists each bond both ways.
  if (!set.is_archived(kEdgeList) && (are_molecules || lists_edges_once(set, names, data)) &&
      has_one_way_edges(data.graph))
    interleave_reverses(data);
}

}  // namespace edgefuse::detail::ogb
