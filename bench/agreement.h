#pragma once

#include <edgefuse/bench/compare.h>
#include <edgefuse/bench/probe.h>

namespace edgefuse::detail {

/// Pairs tensors by name. One that has no partner is an infinite difference.
Agreement agreement_of(const Observations& actual, const Observations& expected,
                       const Tolerance& tolerance);

}  // namespace edgefuse::detail
