#pragma once

#include <set>
#include <string>
#include <vector>

#include <edgefuse/core/primitives/primitives.h>
#include <edgefuse/core/tracing/feed.h>

namespace edgefuse::detail {

/// A node's position in its dataflow. Each node makes one tensor.
using Value = int;

/// Where in the user's function a node came from.
struct Origin {
  std::string module;
  bool backward = false;
  bool unfused = false;  ///< Whether the user asked for it to have a kernel of its own.
  /// Not 0 inside recompute(): that call's number, or its negative for the backward pass's copy.
  int recomputed = 0;
};

struct Node {
  const Primitive* op = nullptr;
  std::vector<Value> inputs;
  Attributes attributes;
  TensorType type;
  Origin origin;
  bool stored = false;  ///< Whether a pass wants it in memory, rather than computed at each use.

  Kind kind() const { return op->kind; }
  bool is(const Primitive& primitive) const { return op == &primitive; }
  /// Whether it is a matmul of two matrices, in the library or in a tile kernel.
  bool multiplies_matrices() const;
  /// Whether each element follows from its position alone.
  bool is_a_formula() const { return is(prim::kFull) || is(prim::kIota); }
  /// Whether it takes any work: inputs, views and formulas do not.
  bool computes() const;
  Size numel() const { return type.shape.numel(); }
  /// A scalar counts as one row.
  Size rows() const { return type.shape.rows(); }
  int64_t width() const { return type.shape.width(); }
  /// Those in its type and its attributes.
  std::vector<Domain> domains() const;
};

/// Where a program finds one of its inputs at each call.
struct Source {
  enum class Role : uint8_t {
    Passed,        ///< The call's tensor at `position`.
    Closure,       ///< `tensor`, which the function closes over; it may change between calls.
    Constant,      ///< `tensor`, which never changes.
    Gradient,      ///< grad() of the source at `position`.
    GraphSources,  ///< The sources of the call's graph at `position`: see Signature.
    GraphTargets,  ///< Its targets.
    GraphValues,   ///< The edge values that were derived with it.

    Fed,            ///< An output or a count of a feed.
    RandomCounter,  ///< The generator's counter.
    Saved,          ///< In a backward program: the forward program's result at `position`.
    Seed,           ///< In a backward program: the gradient by that result.
  };

  Role role = Role::Passed;
  int position = 0;
  Tensor tensor;
  Dims shape;  ///< If it is not stored in the shape that it is given in: see put_rows_first().
  std::optional<Size> nodes;  ///< Of a graph's sources or targets: how many there are to name.
};

/// A value that replaces the contents of a source once the program has run.
struct Update {
  int source = 0;
  Value value = 0;
};

/// What a dataflow knows of one domain.
struct RowDomain {
  Size size;  ///< Itself, or what has taken its place.
  /// If an op counts it, it has at most bound / bound_divisor rows.
  std::optional<Size> bound;
  int64_t bound_divisor = 1;
  bool is_of_a_graph = false;  ///< Whether it is the nodes or edges of an argument.
};

/// One use of a feed. Its counts are neighbouring sources, and so are its outputs.
struct TracedFeed {
  std::shared_ptr<const Feed> feed;
  std::vector<std::pair<int, TensorType>> inputs;  ///< Sources.
  std::vector<Size> counts;
  int first_count = 0, first_output = 0;
  int counter = -1;  ///< The generator's source, if it draws.
  uint64_t ordinal = 0;

  /// The output that a source is, or null.
  const Feed::Output* output(int64_t source) const;
  Shape input_rows(std::span<const int64_t> domain_counts) const;
};

/// A traced function with no side effects: what it writes is listed beside what it returns.
/// Every node comes after its inputs.
struct Dataflow {
  std::vector<Node> nodes;
  std::vector<Source> sources;  ///< Passes may add to these, and never renumber them.
  std::vector<Value> results;
  std::vector<Update> updates;
  std::vector<Value> checks;  ///< Run for the errors that they may raise.

  std::vector<RowDomain> domains;  ///< By their numbers.
  std::vector<TracedFeed> feeds;   ///< They run first.
  /// Whether it is a predictor's, whose graphs are mostly small, and each seen once.
  bool serves_requests = false;

  const Node& operator[](Value value) const { return nodes[value]; }
  Value size() const { return static_cast<Value>(nodes.size()); }

  /// Whether work on a varying graph pays: presorting it, planning its walks, and keeping those.
  bool prepares_graphs() const { return !serves_requests && feeds.empty(); }
  /// All but the nodes, for a pass that builds those anew.
  Dataflow without_nodes() const {
    return {{}, sources, results, updates, checks, domains, feeds, serves_requests};
  }

  /// Results, updates and checks.
  std::vector<Value> roots() const;
  /// The source that an input node reads, else null.
  const Source* source_of(Value value) const;
  /// Whether it is an input whose tensor never changes.
  bool is_constant(Value value) const;
  bool is_written(int source) const;
  /// Appends an input that reads `tensor`, which must never change.
  Value add_constant(const Tensor& tensor);
};

/// The primitives that only the compiler uses, with their inputs and then their attributes.
namespace ir {

extern const Primitive kInput;     ///< ; source
extern const Primitive kVariable;  ///< x. The same value, as a leaf to differentiate by.
/// The outputs, as many seeds, then what to differentiate by; outputs. pick reads its results.
extern const Primitive kGradient;
extern const Primitive kPick;  ///< a gradient node; gradient
/// x; segments, reducer. Reduces the rows of x to so many, sharing them out as its kernel likes.
extern const Primitive kPartial;
/// a, b; shape (m, n, k), transpose_a, transpose_b, precision. A matmul in which two sizes vary. A
/// matrix with two such sizes is a vector, so these can have no padding.
extern const Primitive kFlatMatmul;
/// x, a weight, perhaps a bias; transpose_b, precision. A matmul that a tile kernel computes.
extern const Primitive kDot;
/// a, b; precision. aᵀ b in a tile kernel, as [parts, m, n]: each part sums over some of the rows.
extern const Primitive kPartialDot;
/// x, and a vector of bools that says which rows start a run, as each kRowsOfARun-th must. The
/// first row of each run gets the run's sum, in a tile kernel, and the others stay undefined.
extern const Primitive kRunSums;

}  // namespace ir

/// The inputs of a segment reduction. The last two come with attach_csr().
enum SegmentInput : uint8_t { SegmentTerms, SegmentIndex, SegmentPermutation, SegmentRowPointers };

/// The node whose data `value` is a view of.
Value strip_views(const Dataflow& flow, Value value);
/// The node whose data `value` is, element for element.
Value strip_reshapes(const Dataflow& flow, Value value);

/// For each node, the ops that count the rows of it or of its inputs. It must wait for those, and
/// keeps them alive, even if it reads none of their results.
std::vector<std::vector<Value>> counters_of(const Dataflow& flow);
/// For each node, whether one of `roots` is it or depends on it.
std::vector<bool> ancestors(const Dataflow& flow, const std::vector<Value>& roots);

/// For each node, how many times it is an input or a root.
std::vector<int> use_counts(const Dataflow& flow);

/// For each node, the most segment reductions on any path to it.
std::vector<int> sweeps_before(const Dataflow& flow);

/// Whether `node` adds a number for each column to a matmul that nothing else uses.
bool adds_a_bias(const Dataflow& flow, const std::vector<int>& uses, const Node& node);

/// The values that gradients are taken by. A pass before differentiation must not bypass them.
std::set<Value> variables_of(const Dataflow& flow);

/// With only these nodes, and only their constants. Each must still come after its inputs.
Dataflow in_order(const Dataflow& flow, const std::vector<Value>& values);

/// Drops the nodes and constants that no root depends on.
Dataflow without_dead_code(const Dataflow& flow);

/// Throws, naming the pass that made it, if the dataflow is malformed.
void verify(const Dataflow& flow, std::string_view pass);

/// As in "exp" or "segment_max".
std::string op_name(const Node& node);

/// Whether they are the same ops on the same sources.
bool are_computed_alike(const Dataflow& flow, Value first, Value second);

}  // namespace edgefuse::detail
