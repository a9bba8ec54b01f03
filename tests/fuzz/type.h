#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fuzz/ops.h"
#include "fuzz/topology.h"

namespace edgefuse::fuzz {

/// What a value has one row for. Unless the graph is bipartite, all nodes count as Targets.
enum class Rows : uint8_t { None, Sources, Targets, Edges, Picked };

/// A shape that holds for every graph.
struct Type {
  Rows rows = Rows::None;
  Shape features;

  bool operator==(const Type&) const = default;
};

Shape shape_on(const Topology& topology, const Type& type);

/// Nothing if the op does not apply to such operands on every graph, or gives a value that is too
/// wide to be cheap.
std::optional<Type> result_type(const Op& op, const std::vector<Type>& operands, bool bipartite);

/// As in "{edges, 2, 7}".
std::string to_string(const Type& type);

}  // namespace edgefuse::fuzz
