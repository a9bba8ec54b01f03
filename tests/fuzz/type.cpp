// Ops have no shape rules of their own here. Each is tried on a probe: a graph whose row counts
// differ from one another and from every width, so that a result's shape tells its type.

#include "fuzz/type.h"

#include <algorithm>

#include <fmt/ranges.h>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/error.h>

namespace edgefuse::fuzz {
namespace {

constexpr int64_t kWidestRow = 130;
constexpr size_t kMostFeatureDims = 2;

// Targets are the most numerous, so the last of them can be picked from no other rows.
Topology probe(bool bipartite) {
  constexpr int64_t kTargets = 149;
  return {.bipartite = bipartite,
          .sources = bipartite ? 139 : kTargets,
          .targets = kTargets,
          .edges = std::vector<Edge>(137),
          .picked = std::vector<int64_t>(131, kTargets - 1)};
}

std::optional<Type> type_on(const Topology& topology, const Shape& shape) {
  if (numel(shape) == 0) return std::nullopt;
  for (const Rows rows : {Rows::Targets, Rows::Sources, Rows::Edges, Rows::Picked, Rows::None}) {
    const bool has_rows = rows != Rows::None && !shape.empty();
    Type type{rows, Shape(shape.begin() + (has_rows ? 1 : 0), shape.end())};
    const bool narrow =
        type.features.size() <= kMostFeatureDims && numel(type.features) <= kWidestRow;
    if (narrow && shape_on(topology, type) == shape) return type;
  }
  return std::nullopt;
}

}  // namespace

Shape shape_on(const Topology& topology, const Type& type) {
  Shape shape;
  if (type.rows == Rows::Sources) shape = {topology.sources};
  if (type.rows == Rows::Targets) shape = {topology.targets};
  if (type.rows == Rows::Edges) shape = {std::ssize(topology.edges)};
  if (type.rows == Rows::Picked) shape = {std::ssize(topology.picked)};
  for (const int64_t size : type.features) shape.push_back(size);
  return shape;
}

std::optional<Type> result_type(const Op& op, const std::vector<Type>& operands, bool bipartite) {
  const Topology topology = probe(bipartite);
  std::vector<Tensor> tensors;
  for (const Type& type : operands) {
    if (std::ranges::any_of(type.features, [](int64_t size) { return size > kWidestRow; })) {
      return std::nullopt;
    }
    tensors.push_back(zeros(shape_on(topology, type)).set_requires_grad());
  }
  try {
    const Tensor result = op(tensors, make_graph(topology, {}), make_picked(topology, {}));
    return type_on(topology, result.shape());
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::string to_string(const Type& type) {
  constexpr const char* kNames[] = {"", "sources", "targets", "edges", "picks"};
  const char* comma = type.rows == Rows::None || type.features.empty() ? "" : ", ";
  return fmt::format("{{{}{}{}}}", kNames[static_cast<int>(type.rows)], comma,
                     fmt::join(type.features, ", "));
}

}  // namespace edgefuse::fuzz
