#pragma once

#include <edgefuse/compile/loop/body_builder.h>

namespace edgefuse::detail::loop {

/// The sum of `term` over a row's edges, rearranged to take little work and few sweeps:
///
/// - Factors that are the same for all edges move out.
/// - Σ f (u − c) becomes Σ f u − c Σ f, if c is itself a sum that a sweep takes. That is a
/// softmax's
///   gradient in one sweep.
/// - If `online`, Σ f exp(s − c), where c comes from the largest s, is summed relative to the
///   largest s so far. That is a softmax in one sweep.
Id sum_over_edges(BodyBuilder& builder, Id term, Id along, bool online);

}  // namespace edgefuse::detail::loop
