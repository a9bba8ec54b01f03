#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/detail/adjacency.h>
#include <edgefuse/datasets/detail/files.h>
#include <edgefuse/datasets/formats/pickled_arrays.h>
#include <edgefuse/datasets/formats/planetoid_files.h>
#include <edgefuse/datasets/text/integer_list.h>

// allx and ally hold the features and one-hot labels of the first nodes, and x and y repeat those
// of the training nodes, which lead. Row i of tx and ty belongs to node test.index[i].

namespace edgefuse::detail {
namespace {

constexpr int64_t kValidationNodes = 500;

/// What `parse` makes of one file. Its errors name the file.
template <class Parse>
auto parse_part(const PlanetoidFiles& files, std::string_view part, const Parse& parse) {
  const std::filesystem::path path = files.path(part);
  const std::string bytes = read_file(path);
  return concerning(path.string(), [&] { return parse(bytes); });
}

Tensor parse_matrix(std::string_view bytes) {
  const Tensor matrix = unpickle_matrix(bytes);
  const std::span values(matrix.data<float>(), matrix.numel());
  const auto bad = std::ranges::find_if(values, [](float value) { return !std::isfinite(value); });
  if (bad != values.end()) fail("row {} holds {}", (bad - values.begin()) / matrix.size(1), *bad);
  return matrix;
}

/// The rows of some nodes.
struct Rows {
  Tensor features;
  Tensor labels;

  int64_t count() const { return features.size(0); }
};

Rows read_rows(const PlanetoidFiles& files, const std::string& prefix) {
  Rows rows{parse_part(files, prefix + "x", parse_matrix),
            parse_part(files, prefix + "y", parse_matrix)};
  if (rows.labels.size(0) != rows.count()) {
    fail("{} has {} rows, but {} has {}", files.path(prefix + "x").string(), rows.count(),
         files.file_name(prefix + "y"), rows.labels.size(0));
  }
  return rows;
}

void check_same_columns(const PlanetoidFiles& files, const std::string& part, const Tensor& all,
                        const Tensor& test) {
  if (all.size(1) != test.size(1)) {
    fail("{} has {} columns, but {} has {}", files.path("t" + part).string(), test.size(1),
         files.file_name("all" + part), all.size(1));
  }
}

std::vector<int64_t> parse_test_nodes(std::string_view bytes, const Rows& all, const Rows& test) {
  std::vector<int64_t> nodes = parse_integer_list(bytes);
  if (std::ssize(nodes) != test.count()) {
    fail("it lists {} nodes, but tx has {} rows", nodes.size(), test.count());
  }
  if (nodes.empty()) return nodes;

  std::vector<int64_t> sorted = nodes;
  std::ranges::sort(sorted);
  if (sorted.front() < all.count()) {
    fail("it lists node {}, but test nodes come after the {} rows of allx", sorted.front(),
         all.count());
  }
  if (const auto twin = std::ranges::adjacent_find(sorted); twin != sorted.end()) {
    fail("it lists node {} twice", *twin);
  }
  concerning(fmt::format("it lists node {}", sorted.back()),
             [&] { check_dense_size(sorted.back() + 1, all.features.size(1)); });
  return nodes;
}

/// Without loops and duplicates, sorted by target and then by source.
Graph parse_graph(std::string_view bytes, int64_t nodes) {
  std::vector<std::pair<int64_t, int64_t>> by_target;
  for (const auto& [source, targets] : unpickle_neighbours(bytes)) {
    for (const int64_t target : targets) {
      if (std::min(source, target) < 0 || std::max(source, target) >= nodes) {
        fail("it links {} to {}, but the nodes are 0 to {}", source, target, nodes - 1);
      }
      if (source != target) by_target.emplace_back(target, source);
    }
  }
  std::ranges::sort(by_target);
  by_target.erase(std::unique(by_target.begin(), by_target.end()), by_target.end());
  EdgeList edges;
  for (const auto& [target, source] : by_target) edges.add(source, target);
  return std::move(edges).into_graph(nodes);
}

/// Copies row i into node nodes[i] of `data`.
void place(const Rows& rows, const std::vector<int64_t>& nodes, const Dataset& data) {
  const int64_t width = data.num_features();
  const int64_t classes = rows.labels.size(1);
  const auto* features = rows.features.data<float>();
  const auto* one_hot = rows.labels.data<float>();
  auto* x = data.x.data_to_fill<float>();
  auto* y = data.y.data_to_fill<int64_t>();
  for (const int64_t node : nodes) {
    std::copy_n(features, width, x + node * width);
    y[node] = std::max_element(one_hot, one_hot + classes) - one_hot;
    features += width;
    one_hot += classes;
  }
}

}  // namespace

std::string PlanetoidFiles::file_name(std::string_view part) const {
  return fmt::format("ind.{}.{}", name, part);
}

std::filesystem::path PlanetoidFiles::path(std::string_view part) const {
  return child_in_any_case(folder, file_name(part));
}

std::vector<std::string> PlanetoidFiles::missing() const {
  std::vector<std::string> names;
  for (const std::string_view part : kParts) {
    if (!is_file(path(part))) names.push_back(file_name(part));
  }
  return names;
}

std::string PlanetoidFiles::fingerprint() const {
  std::vector<std::string> entries;
  for (const std::string_view part : kParts) {
    const std::string bytes = read_file(path(part));
    entries.push_back(fmt::format("{} {} {:08x}", part, bytes.size(), checksum(bytes)));
  }
  return comma_separated(entries);
}

Dataset PlanetoidFiles::read() const {
  const int64_t training = read_rows(*this, "").count();
  const Rows all = read_rows(*this, "all");
  const Rows test = read_rows(*this, "t");
  check_same_columns(*this, "x", all.features, test.features);
  check_same_columns(*this, "y", all.labels, test.labels);
  if (training > all.count()) {
    fail("{} has {} rows, but allx has only {}", path("x").string(), training, all.count());
  }
  std::vector<int64_t> test_nodes = parse_part(*this, "test.index", [&](std::string_view text) {
    return parse_test_nodes(text, all, test);
  });

  // Nodes that test.index skips, as Citeseer's does, keep zero features and class 0, as in PyG.
  const int64_t nodes = test_nodes.empty() ? all.count() : std::ranges::max(test_nodes) + 1;
  Dataset data{
      .name = name,
      .x = zeros({nodes, all.features.size(1)}),
      .graph = parse_part(*this, "graph",
                          [&](std::string_view bytes) { return parse_graph(bytes, nodes); }),
      .y = zeros({nodes}, {.dtype = DType::Int64})};
  place(all, node_range(0, all.count()), data);
  place(test, test_nodes, data);

  std::ranges::sort(test_nodes);
  data.train = tensor(node_range(0, training));
  data.val = tensor(node_range(training, std::min(training + kValidationNodes, all.count())));
  data.test = tensor(test_nodes);
  return data;
}

}  // namespace edgefuse::detail
