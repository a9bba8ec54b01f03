#pragma once

#include <string>
#include <vector>

#include <edgefuse/core/primitives.h>

namespace edgefuse::detail {

/// A node's position in its dataflow. Each node makes one tensor.
using Value = int;

struct Node {
  const Primitive* op = nullptr;
  std::vector<Value> inputs;
  Attributes attributes;
  TensorType type;

  Kind kind() const { return op->kind; }
  bool is(const Primitive& primitive) const { return op == &primitive; }
  /// Whether each element follows from its position alone.
  bool is_a_formula() const { return is(prim::full) || is(prim::iota); }
  int64_t numel() const { return edgefuse::numel(type.shape); }
  /// A scalar counts as one row.
  int64_t rows() const { return type.shape.empty() ? 1 : type.shape.front(); }
};

/// Where a program finds one of its inputs at each call.
struct Source {
  enum class Role : uint8_t {
    Passed,         ///< The call's tensor at `position`.
    Closure,        ///< `tensor`, which the function closes over; it may change between calls.
    Constant,       ///< `tensor`, which never changes.
    Gradient,       ///< grad() of the source at `position`.
    RandomCounter,  ///< The generator's counter.
    Saved,          ///< In a backward program: the forward program's result at `position`.
    Seed,           ///< In a backward program: the gradient by that result.
  };

  Role role = Role::Passed;
  int position = 0;
  Tensor tensor;
};

/// A value that replaces the contents of a source once the program has run.
struct Update {
  int source = 0;
  Value value = 0;
};

/// A traced function with no side effects: what it writes is listed beside what it returns.
/// Every node comes after its inputs.
struct Dataflow {
  std::vector<Node> nodes;
  std::vector<Source> sources;  ///< Passes may add to these, and never renumber them.
  std::vector<Value> results;
  std::vector<Update> updates;
  std::vector<Value> checks;  ///< Run for the errors that they may raise.

  const Node& operator[](Value value) const { return nodes[value]; }
  Value size() const { return static_cast<Value>(nodes.size()); }

  /// Results, updates and checks.
  std::vector<Value> roots() const;
  /// The source that an input node reads, else null.
  const Source* source_of(Value value) const;
  bool is_written(int source) const;
  /// Appends an input that reads `tensor`, which must never change.
  Value add_constant(const Tensor& tensor);
};

/// The primitives that only the compiler uses, with their inputs and then their attributes.
namespace ir {

extern const Primitive input;     ///< ; the source's number as begin
extern const Primitive variable;  ///< x. The same value, as a leaf to differentiate by.
/// `size` outputs, as many seeds, then what to differentiate by. Its results are read with pick.
extern const Primitive gradient;
extern const Primitive pick;  ///< gradient; which, as begin
/// x; size, reducer. Reduces the rows of x to `size` rows, sharing them out as its kernel likes.
extern const Primitive partial;

}  // namespace ir

/// The node whose data `value` is a view of.
Value strip_views(const Dataflow& flow, Value value);
/// The node whose data `value` is, element for element.
Value strip_reshapes(const Dataflow& flow, Value value);

/// For each node, whether one of `roots` is it or depends on it.
std::vector<bool> ancestors(const Dataflow& flow, const std::vector<Value>& roots);

/// Drops the nodes and constants that no root depends on.
Dataflow without_dead_code(const Dataflow& flow);

/// Throws, naming the pass that made it, if the dataflow is malformed.
void verify(const Dataflow& flow, std::string_view pass);

/// As in "exp" or "segment_max".
std::string op_name(const Node& node);

}  // namespace edgefuse::detail
