#pragma once

#include <edgefuse/compile/loop/loop_ir.h>

namespace edgefuse::detail::loop {

/// Finds the features that a sweep gathers only to multiply them by an edge's dropout factor, and
/// lets it leave them unread where that is 0. This changes no result, unless they are not finite.
void skip_dropped_gathers(Body& body);

}  // namespace edgefuse::detail::loop
