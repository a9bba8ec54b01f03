#pragma once

#include <edgefuse/core/export/program_file.h>
#include <edgefuse/core/graph/graph.h>

namespace edgefuse::detail {

/// What one call of a saved program is given.
struct ReplayInputs {
  const std::map<std::string, Tensor>& tensors;
  const Graph* graph;  ///< If not null, it stands for the input "edge_index".
  const std::map<std::string, Tensor>& weights;
  int64_t most_elements = int64_t{1} << 48;  ///< Of any one tensor.
};

/// Runs it as ordinary ops, and so eagerly or into a trace. Nothing in it is trusted: each step's
/// types are checked, and so is each index that is not known to be in range.
std::map<std::string, Tensor> replay(const SavedProgram& program, const ReplayInputs& given);

/// The inputs of a program are its steps "input" and "graph".
inline bool is_an_input(const SavedOp& step) { return step.op == "input" || step.op == "graph"; }

}  // namespace edgefuse::detail
