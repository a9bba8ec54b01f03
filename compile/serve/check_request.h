#pragma once

#include <edgefuse/compile/serve/array_views.h>
#include <edgefuse/compile/serve/served_model.h>

// Each of these throws unless every array has the shape, type and place that the model needs, and
// reads none of them.
namespace edgefuse::detail {

/// The caller's arrays, by slot.
using CallersArrays = std::vector<ArrayView>;

void check_request(const ServedModel& served, const Request& request, const CallersArrays& arrays);

/// Gives the array of each slot, and the count of each domain. A result that is left out has no
/// data.
void take_named_arrays(const ServedModel& served, std::span<const NamedArray> inputs,
                       std::span<const NamedArray> results, CallersArrays& arrays, Counts& counts);

}  // namespace edgefuse::detail
