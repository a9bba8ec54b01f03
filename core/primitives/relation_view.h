#pragma once

#include <edgefuse/core/backend.h>
#include <edgefuse/core/primitives.h>

namespace edgefuse::detail {

/// A relation as kernels take it, without its inverse.
inline RelationView index_view(const Tensor& index, int64_t segments) {
  return {.elements = index.numel(), .segments = segments, .index = address_as<int32_t>(index)};
}

/// The same with its inverse, which lives as long as `index` does.
inline RelationView inverted_view(const Tensor& index, int64_t segments) {
  RelationView view = index_view(index, segments);
  const Inverse inverse = inverse_of(index, segments);
  view.order = address_as<int32_t>(inverse.order);
  view.offsets = address_as<int32_t>(inverse.offsets);
  return view;
}

}  // namespace edgefuse::detail
