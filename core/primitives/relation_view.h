#pragma once

#include <edgefuse/core/kernels/backend.h>
#include <edgefuse/core/primitives/primitives.h>

namespace edgefuse::detail {

/// A relation as kernels take it, without its CSR.
inline RelationView index_view(const Tensor& index, int64_t segments) {
  return {.elements = index.numel(), .segments = segments, .index = address_as<int32_t>(index)};
}

/// The same with its CSR, which lives as long as `index` does.
inline RelationView csr_view(const Tensor& index, int64_t segments) {
  RelationView view = index_view(index, segments);
  const Csr csr = csr_of(index, segments);
  view.permutation = address_as<int32_t>(csr.permutation);
  view.row_pointers = address_as<int32_t>(csr.row_pointers);
  return view;
}

}  // namespace edgefuse::detail
