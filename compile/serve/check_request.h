#pragma once

#include <array>

#include <edgefuse/compile/serve/served_model.h>

namespace edgefuse::detail {

/// The caller's arrays, by slot.
using CallersArrays = std::array<const ArrayView*, kCallersSlots>;

/// Throws unless every array has the shape, type and place that the model needs. It reads none.
void check_request(const ServedModel& served, const Request& request, const CallersArrays& arrays);

inline int64_t bytes_of(const ArrayView& view) {
  return view.rows * view.columns * size_of(view.dtype);
}

}  // namespace edgefuse::detail
