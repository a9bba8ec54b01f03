#pragma once

#include <edgefuse/compile/loop/loop_ir.h>

namespace edgefuse::detail::loop {

/// Finds the features that a sweep gathers only to multiply them by an edge's dropout factor, and
/// lets it leave them unread where that is 0. This changes no result, unless they are not finite.
/// Likewise for those that a `where` leaves out.
void skip_dropped_gathers(Body& body);

/// A dropout factor, one for each edge, by which such a gather may be skipped and which all these
/// sums have too. An edge where it is 0 then adds nothing at all.
std::optional<Id> common_dropout_factor(const Body& body, const std::vector<Id>& sums);

}  // namespace edgefuse::detail::loop
