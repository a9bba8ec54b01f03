#pragma once

#include <vector>

#include <edgefuse/compile/options.h>

#include "fuzz/program.h"

namespace edgefuse::fuzz {

using Tensors = std::vector<Tensor>;

/// A compiled function's arguments are counted when this file is built, so inputs have a limit.
constexpr int64_t kMostInputs = 10;

/// The tensors for a program on one graph. Every dtype and device gets the same values.
struct Data {
  Graph graph;
  Tensor picked;
  Tensors inputs;
  /// One for each output, which weighs its elements differently, so that no gradient can hide.
  Tensors weights;
};

/// One for each of the program's graphs. They share the tensors that have no rows.
std::vector<Data> make_data(const Program& program, DType dtype, Device device);

struct Results {
  Tensors outputs;
  /// Of the outputs' weighted total, by each input that is not constant.
  Tensors gradients;
};

Results run_eagerly(const Program& program, const Data& data);

struct CompiledRun {
  /// Call i ran on graph i modulo their number.
  std::vector<Results> calls;
  int64_t compilations = 0;
  bool pruned = false;
  bool sparse_features = false;
  bool tiled = false;
  bool sums_runs = false;
};

/// Compiles the program in its form, and calls it on each graph and then on the first again, which
/// replays a capture over whatever the other calls left behind.
CompiledRun run_compiled(const Program& program, const std::vector<Data>& data, int opt_level);

}  // namespace edgefuse::fuzz
