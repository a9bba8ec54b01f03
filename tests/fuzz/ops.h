#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <edgefuse/core/graph/graph.h>

namespace edgefuse::fuzz {

/// Ops that may stand in for one another.
enum class Family : uint8_t {
  Unary,
  Binary,
  Dropout,
  View,
  Cat,
  OverFeatures,
  OverRows,
  Linear,
  Gather,
  ToTargets,
  ToSources,
  Softmax,
  Aggregate,
  Rebuild,     ///< Nodes to nodes, along a graph that it builds.
  AcrossRows,  ///< Of two operands with any rows, and it gives those of the first.
  Pick,
  Derivative,
};

/// An expression in public ops, of the operands `a`, `b` and `c`, the graph `g` and the index
/// `picked`.
struct Op {
  Family family;
  std::string_view text;
  Tensor (*apply)(const Tensor& a, const Tensor& b, const Tensor& c, const Graph& g,
                  const Tensor& picked);

  Tensor operator()(std::vector<Tensor> operands, const Graph& graph, const Tensor& picked) const;
  /// The text, with these names for its operands.
  std::string spelled(const std::vector<std::string>& operands) const;
};

const std::vector<Op>& all_ops();
std::vector<const Op*> ops_of(Family family);
/// The op with this text, which must exist.
const Op* op_named(std::string_view text);

}  // namespace edgefuse::fuzz
