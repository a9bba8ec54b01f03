#pragma once

#include <edgefuse/compile/ir/dataflow.h>
#include <edgefuse/compile/target.h>

namespace edgefuse::detail {

/// Gives each matrix product its fastest form:
///
/// - A small one becomes a sum of products, which fuses with its neighbours.
/// - Large ones of one input become one.
/// - A large one adds the bias that follows it.
/// - On tensor cores, a large one has its odd widths padded with zeros.
Dataflow shape_products(const Dataflow& flow, const Target& target);

}  // namespace edgefuse::detail
