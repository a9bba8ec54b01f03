#pragma once

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// Drops what only differentiation needed: composite ops become their parts, and the markers that
/// start and stop gradients go.
Dataflow decompose(const Dataflow& flow);

}  // namespace edgefuse::detail
