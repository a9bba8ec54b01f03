#include <utility>

#include <edgefuse/compile/serve/array_views.h>
#include <edgefuse/core/fail.h>

namespace edgefuse::detail {
namespace {

template <class From, class To>
void convert(const ArrayView& view, const std::string& name, To* to) {
  for (int64_t row = 0; row < view.rows; ++row) {
    for (int64_t column = 0; column < view.columns; ++column) {
      const From value =
          static_cast<const From*>(view.data)[row * view.row_stride + column * view.column_stride];
      if (!std::in_range<To>(value))
        fail("{} has the value {}, which is too large for int32", name, value);
      *to++ = static_cast<To>(value);
    }
  }
}

}  // namespace

std::pair<int64_t, int64_t> as_a_matrix(const Dims& shape, std::span<const int64_t> counts) {
  int64_t columns = 1;
  for (size_t dim = 1; dim < shape.size(); ++dim) columns *= shape[dim].at(counts);
  return {shape.empty() ? 1 : shape.front().at(counts), columns};
}

ArrayView on_the_host(const void* data, DType dtype, int64_t rows, int64_t columns) {
  ArrayView view(static_cast<const float*>(data), rows, columns);
  view.dtype = dtype;
  return view;
}

Tensor borrowed(const ArrayView& view) {
  const auto storage = std::make_shared<Storage>();
  storage->point_at(memory_of(view));
  Tensor all = view_of(storage, 0, {{view.rows, view.columns}, view.dtype, view.device});
  all.impl().strides = {view.row_stride, view.column_stride};
  return all;
}

void convert_integers(const ArrayView& view, const std::string& name, DType dtype, void* to) {
  const auto into = [&](auto* typed) {
    view.dtype == DType::Int32 ? convert<int32_t>(view, name, typed)
                               : convert<int64_t>(view, name, typed);
  };
  dtype == DType::Int32 ? into(static_cast<int32_t*>(to)) : into(static_cast<int64_t*>(to));
}

}  // namespace edgefuse::detail
