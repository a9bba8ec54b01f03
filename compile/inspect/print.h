#pragma once

#include <edgefuse/compile/program/program.h>

namespace edgefuse::detail {

/// A line for each node, then the results, updates and checks.
std::string to_text(const Dataflow& flow);

/// Graphviz: a box for each op.
std::string to_dot(const Dataflow& flow);
/// Graphviz: a box for each launch, and an arrow for each buffer between two.
std::string to_dot(const Program& program);

/// As in "float32[n0, 64]", where n0 is the first domain.
std::string type_text(const TensorType& type);
/// As in "convs.0 (backward)".
std::string origin_text(const Origin& origin);

}  // namespace edgefuse::detail
