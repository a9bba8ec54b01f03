#pragma once

#include <optional>

#include <edgefuse/compile/compile.h>
#include <edgefuse/compile/ir/dataflow.h>
#include <edgefuse/compile/trace/row_domains.h>
#include <edgefuse/core/tracing/tracer.h>

namespace edgefuse::detail {

/// How an argument may differ from call to call, beyond a tensor's values.
enum class Variation : uint8_t {
  None,   ///< A graph is then a constant, which the compiler lays out ahead of time.
  Edges,  ///< A graph may be any of the same size.
  Size,   ///< Its rows, or its nodes and edges, may be any number.
};

/// Why a compilation cannot serve a call.
struct Mismatch {
  std::string reason;
  std::optional<int64_t> new_size;  ///< If it is a size that differs.
  std::string restriction;          ///< If that size was to vary freely: why it could not.
};

/// One call's arguments, matched to a signature.
struct Binding {
  std::vector<Argument> arguments;
  std::vector<Edges> graphs;    ///< For each of the signature's.
  std::vector<int64_t> counts;  ///< For each domain.
};

/// The arguments that a trace can serve. It never looks at a tensor's values.
struct Signature {
  struct TensorKind {
    bool defined = false;
    TensorType type;
    bool requires_grad = false;
    bool has_history = false;
    std::vector<std::string> reasons;  ///< For each size: see TracedSize.

    static TensorKind of(const Tensor& tensor);
  };

  /// A graph that a program reads as data: an argument, or what was derived from an earlier one.
  /// Derivations run outside the program, and are kept on each graph as in eager mode.
  struct GraphKind {
    size_t argument = 0;
    std::optional<size_t> parent;
    std::string key;
    Derivation derivation;

    Dims sizes;  ///< Sources, targets and edges.
    std::vector<std::string> reasons;
    bool bipartite = false;
    Device device;
    TensorKind values;
  };

  /// A graph argument is either one constant graph, or the number of one in `graphs`.
  std::vector<std::variant<TensorKind, Graph, size_t>> arguments;
  std::vector<GraphKind> graphs;
  size_t domains = 0;
  std::vector<TracedSize> not_zero;

  std::variant<Binding, Mismatch> bind(const std::vector<Argument>& given) const;
  /// Whether any of its arguments varies.
  bool is_general() const;
};

/// As an edge_index is.
bool is_a_list_of_pairs(const Dims& shape, DType dtype);

/// Sources, targets and edges.
Shape sizes_of(const Graph& graph);
/// Its rows; or its columns, if it is [2, n] of integers, as an edge_index is.
int64_t dim_that_may_vary(const Tensor& tensor);
/// Those that Variation::Size lets vary.
Shape varying_sizes(const Argument& argument);

}  // namespace edgefuse::detail
