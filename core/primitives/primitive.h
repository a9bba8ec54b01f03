#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <edgefuse/core/primitives/scalar_functions.h>
#include <edgefuse/core/tensor_impl.h>

namespace edgefuse::detail {

/// How a primitive's result depends on its inputs: all that the compiler needs to fuse it.
enum class Kind : uint8_t {
  Full,
  Iota,
  Count,
  Random,
  Pointwise,
  // Views.
  Detach,
  Reshape,
  Expand,
  Transpose,
  Slice,

  Concat,
  Reduce,
  Gather,
  Segment,
  Composite,  ///< Has a gradient of its own, but runs as its decomposition.
  FastPath,   ///< Has an eager kernel, but is traced as its decomposition.
  Library,    ///< Never fused: a compiled program calls its eager kernel.
  Internal,   ///< Belongs to the compiler's IR.
};

constexpr bool is_view(Kind kind) { return kind >= Kind::Detach && kind <= Kind::Slice; }

/// A primitive's arguments other than tensors. Each field means one thing, and each primitive says
/// which it reads.
struct Attributes {
  Dims shape;
  DType dtype = DType::Float32;
  Device device;
  int64_t dim = 0;
  int64_t other_dim = 0;
  Size begin, length;  ///< The positions that a slice keeps.
  Size segments;       ///< How many groups the input's rows fall into.
  double value = 0;    ///< What to fill with.
  double probability = 0;
  uint64_t counter = 0;  ///< Numbers a random op.
  Reducer reducer = Reducer::Sum;
  bool transpose_a = false;
  bool transpose_b = false;
  Precision precision = Precision::Fp32;
  int algorithm = 0;      ///< See MatmulArgs.
  bool reverses = false;  ///< A scan runs from the end, and a sort descends.
  bool right = false;     ///< A search gives the place after equal keys.
  bool drops_loops = false, adds_loops = false;
  double radius = 0;           ///< Of a search for neighbours.
  int64_t most_neighbors = 0;  ///< If not 0, so many of the nearest are kept, in their order.
  int sets_a_block = 0, edges_a_set = 0;  ///< How a GPU's threads share rows.
  int result = 0;                         ///< Which of an op's several.
  std::string message;
  // For the compiler's own primitives.
  int source = 0;    ///< Which of a program's sources.
  int outputs = 0;   ///< How many values a gradient is taken of.
  int gradient = 0;  ///< Which of a gradient node's results.
  int variable = 0;  ///< Tells a variable from the others, through renumbering.

  bool operator==(const Attributes&) const = default;
};

using Inputs = std::vector<Tensor>;
struct Primitive;
struct Invocation;

/// One use of a primitive.
struct Call {
  const Primitive& op;
  const Inputs& in;
  const Attributes& attributes;
};

/// What a gradient rule is given.
struct Backward : Call {
  const Tensor& out;
  const Tensor& grad;
};

/// Which floating-point data a gradient rule reads. Types and integer inputs are always kept.
enum class Saves : uint8_t {
  Nothing,
  Operands,
  OperandsOfExtremes,  ///< Nothing for a sum.
  Result,
  Everything,
};

/// The one definition of an op. Records are compared by address.
struct Primitive {
  std::string_view name;
  Kind kind = Kind::Internal;
  /// The shape rule: validates the call, and gives the type of its result.
  TensorType (*infer)(const Call&) = nullptr;
  /// The eager kernel, which fills the contiguous `out`. Views and composites have none.
  void (*run)(const Call&, const Tensor& out) = nullptr;
  /// The types of any results after the first.
  std::vector<TensorType> (*other_results)(const Call&) = nullptr;
  /// The eager kernel in the place of `run`, if there are several results or uses can share a
  /// launch.
  void (*run_jobs)(std::span<const Invocation>) = nullptr;
  /// Whether its data decides how many rows its results have, up to `length`. Its kernel writes the
  /// count after them. In a trace they are a new domain.
  bool counts_its_rows = false;
  /// Whether a program that pads gives it the true counts. See Invocation::count().
  bool takes_counts = false;
  /// The result, in other primitives.
  Tensor (*decompose)(const Call&) = nullptr;
  /// The gradient by one input, in public ops. Null if there is none.
  Tensor (*gradient)(const Backward&, size_t input) = nullptr;
  Saves saves = Saves::Nothing;
  ScalarFn function = ScalarFn::Cast;  ///< Pointwise only.
  /// For ScalarFn::Custom: the parameters and body of a function template over T.
  std::string_view definition;
  /// A user's kernel. It may have state, so each call of it is kept, and runs every time.
  bool opaque = false;
};

/// As in "exp" or "segment_max".
std::string op_name(const Primitive& op, const Attributes& attributes);

/// Every op goes through here. It validates, then appends to this thread's trace, or runs and
/// records the tape.
Tensor apply(const Primitive& op, const Inputs& inputs, Attributes attributes = {});

/// The same, for a primitive that has several results, or counts its rows. Those have no gradient.
std::vector<Tensor> apply_all(const Primitive& op, const Inputs& inputs,
                              Attributes attributes = {});

/// The gradient by one input, summed over any dimensions along which it was broadcast.
Tensor input_gradient(const Backward& backward, size_t input);

}  // namespace edgefuse::detail
