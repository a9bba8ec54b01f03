#pragma once

#include <set>
#include <vector>

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// Expands each gradient node through the primitives' gradient rules. They go in order, so a later
/// one differentiates the ops that an earlier one became.
/// See StoredResults for the second argument.
Dataflow differentiate(const Dataflow& flow, bool recovers_activations);

/// The variables that a gradient of `outputs` would reach. Where the outputs hold gradients, these
/// may be fewer than their inputs show: forces do not depend on a bias that shifts the energy.
std::set<Value> variables_reached(Dataflow flow, const std::vector<Value>& outputs);

}  // namespace edgefuse::detail
