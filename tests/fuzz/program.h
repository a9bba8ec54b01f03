#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fuzz/type.h"

namespace edgefuse::fuzz {

/// A step's place in its program, which also names its result.
using Value = int;

/// An op on earlier values or, with no op, an input.
struct Step {
  const Op* op = nullptr;
  std::vector<Value> operands;
  Type type;
  /// Of an input: whether it takes no gradient.
  bool constant = false;
  /// Of an input: seeds its elements, which so stay as they are when other steps go.
  uint64_t seed = 0;
  /// Of a constant: whether most of its elements are 0.
  bool sparse = false;
};

/// How tensors and the graph reach the compiled function.
enum class Passing : uint8_t {
  ClosedOver,
  Arguments,
  /// Whatever has rows is an argument, and Dynamic::On is asked for.
  Dynamic,
};

/// A message-passing function, with all that is needed to run it.
struct Program {
  std::vector<Step> steps;
  std::vector<Value> outputs;
  /// One compiled function serves them in turn. Only Passing::Dynamic allows more than one.
  std::vector<Topology> graphs;
  Passing passing = Passing::ClosedOver;
  /// Whether grad() is compiled too, or is taken of the compiled forward pass.
  bool whole_step = true;
  DType dtype = DType::Float64;

  bool bipartite() const { return graphs.front().bipartite; }
  /// How many steps are not inputs.
  int64_t op_count() const;
  bool uses(const Op* op) const;
};

/// The type of a step's result, from those of its operands in `program`.
std::optional<Type> infer_type(const Program& program, const Step& step);

/// Without the steps that no output needs, and with types inferred anew. Nothing if they clash.
std::optional<Program> tidied(const Program& program);

/// Lines that read like C++.
std::string to_string(const Program& program);

}  // namespace edgefuse::fuzz
