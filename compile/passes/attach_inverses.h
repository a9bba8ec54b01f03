#pragma once

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// The inputs of a segment reduction once it has its inverse.
enum SegmentInput : uint8_t { SegmentTerms, SegmentIndex, SegmentOrder, SegmentOffsets };

/// Gives each segment reduction its relation's sorted inverse as two more inputs: the one that a
/// constant relation keeps, or else ops that sort at each call.
Dataflow attach_inverses(const Dataflow& flow);

}  // namespace edgefuse::detail
