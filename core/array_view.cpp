#include <utility>

#include <edgefuse/core/array_view.h>
#include <edgefuse/core/fail.h>

namespace edgefuse {
namespace {

// The values of DLDeviceType and DLDataTypeCode.
constexpr int kCpu = 1, kCuda = 2, kCudaHost = 3, kCudaManaged = 13;
constexpr int kInt = 0, kFloat = 2;

}  // namespace

ArrayView ArrayView::row(int64_t number) const {
  if (number < 0 || number >= rows)
    fail("row: {} is outside the valid range [0, {})", number, rows);
  ArrayView part = *this;
  if (columns > 0)
    part.data = static_cast<const char*>(data) + number * row_stride * size_of(dtype);
  part.rows = std::exchange(part.columns, 1);
  part.row_stride = std::exchange(part.column_stride, 1);
  return part;
}

ArrayView ArrayView::column(int64_t number) const {
  if (number < 0 || number >= columns)
    fail("column: {} is outside the valid range [0, {})", number, columns);
  ArrayView transposed = *this;
  std::swap(transposed.rows, transposed.columns);
  std::swap(transposed.row_stride, transposed.column_stride);
  return transposed.row(number);
}

void detail::check_dlpack_major_version(int64_t major) {
  if (major == 1) return;
  fail(
      "from_dlpack: the tensor is of DLPack version {}, but only version 1 can be read. Ask its "
      "producer for that, as with max_version=(1, 0)",
      major);
}

ArrayView detail::from_dlpack(const DlpackFields& tensor) {
  const bool on_gpu = tensor.device_type == kCuda || tensor.device_type == kCudaManaged;
  if (on_gpu ? tensor.device_id != (Device::cuda_available() ? Device::cuda().index() : 0)
             : tensor.device_type != kCpu && tensor.device_type != kCudaHost) {
    fail(
        "from_dlpack: the tensor is on device {} of type {}, but only the host and this process's "
        "CUDA GPU can be used",
        tensor.device_id, tensor.device_type);
  }
  if ((tensor.code != kInt && tensor.code != kFloat) || (tensor.bits != 32 && tensor.bits != 64) ||
      tensor.lanes != 1) {
    fail(
        "from_dlpack: the type has code {}, {} bits and {} lanes, but must be int32, int64, "
        "float32 or float64",
        tensor.code, tensor.bits, tensor.lanes);
  }
  if (tensor.dimensions != 1 && tensor.dimensions != 2) {
    fail("from_dlpack: the tensor has {} dimensions, but must have 1 or 2", tensor.dimensions);
  }
  const bool is_matrix = tensor.dimensions == 2;
  ArrayView view(reinterpret_cast<float*>(tensor.data), tensor.shape[0],
                 is_matrix ? tensor.shape[1] : 1, on_gpu ? Device::cuda() : Device::cpu());
  if (tensor.code == kInt) view.dtype = tensor.bits == 32 ? DType::Int32 : DType::Int64;
  if (tensor.code == kFloat && tensor.bits == 64) view.dtype = DType::Float64;
  if (tensor.strides != nullptr) {
    view.row_stride = tensor.strides[0];
    if (is_matrix) view.column_stride = tensor.strides[1];
  }
  return view;
}

}  // namespace edgefuse
