#pragma once

#include <edgefuse/core/primitives/primitive.h>

namespace edgefuse::detail {

/// count; segments. Fills its result's rows from `count` on: with zeros, or for an index with the
/// number of its segments, which sorts last. It goes before a library call that would mix padding
/// into true rows.
extern const Primitive kPadRows;

/// The rows that a bucket has room for, if it is to hold `count`.
int64_t capacity_for(int64_t count);

}  // namespace edgefuse::detail
