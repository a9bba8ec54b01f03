// Weighted aggregation as one sparse product. Heads become rows and columns of their own: x is read
// as [sources * heads, channels], and each edge gives one entry for each head.

#include <algorithm>
#include <memory>

#include <cusparse.h>

#include <edgefuse/core/cuda/runtime.h>
#include <edgefuse/core/error.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/memory/storage.h>

namespace edgefuse::detail::cuda {
namespace {

// The one algorithm that cuSPARSE documents as repeatable in every release that we support.
constexpr cusparseSpMMAlg_t kAlgorithm = CUSPARSE_SPMM_COO_ALG2;

void check_sparse(cusparseStatus_t status) {
  if (status == CUSPARSE_STATUS_SUCCESS) return;
  throw Error(std::string("cuSPARSE failed in aggregate: ") + cusparseGetErrorString(status));
}

// Owns what a cuSPARSE function of the form create(&object, arguments...) makes.
template <class Object, class Create, class Destroy, class... Args>
auto make(Create create, Destroy destroy, Args... args) {
  Object object = nullptr;
  check_sparse(create(&object, args...));
  return std::unique_ptr<std::remove_pointer_t<Object>, Destroy>(object, destroy);
}

template <class T>
__global__ void list_entries(EdgeArgs args, int32_t* rows, int32_t* columns, T* values) {
  const int64_t thread = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const int64_t position = thread / args.heads;
  const int64_t head = thread % args.heads;
  if (position >= args.targets.elements) return;
  const int64_t edge = args.targets.permutation[position];
  const int64_t target = args.targets.index[edge];
  const int64_t begin = args.targets.row_pointers[target];
  const int64_t degree = args.targets.row_pointers[target + 1] - begin;
  const int64_t entry = begin * args.heads + head * degree + position - begin;  // Sorted by row.
  rows[entry] = static_cast<int32_t>(target * args.heads + head);
  columns[entry] = static_cast<int32_t>(args.sources[edge] * args.heads + head);
  values[entry] = static_cast<const T*>(args.other)[edge * args.heads + head];
}

template <class T>
void multiply(const EdgeArgs& args) {
  const int64_t entries = args.targets.elements * args.heads;
  const int64_t height = args.targets.segments * args.heads;
  const int64_t width = args.num_sources * args.heads;
  const auto rows = Storage::allocate(entries * 4, Device::cuda());
  const auto columns = Storage::allocate(entries * 4, Device::cuda());
  const auto values = Storage::allocate(entries * size_of(args.dtype), Device::cuda());
  list_entries<<<ceil_div(entries, 256), 256, 0, stream()>>>(
      args, reinterpret_cast<int32_t*>(rows->data()), reinterpret_cast<int32_t*>(columns->data()),
      reinterpret_cast<T*>(values->data()));
  check(cudaGetLastError(), "launching a kernel");

  const cudaDataType type = args.dtype == DType::Float32 ? CUDA_R_32F : CUDA_R_64F;
  const auto dense = [&](int64_t count, const void* data) {
    return make<cusparseDnMatDescr_t>(cusparseCreateDnMat, cusparseDestroyDnMat, count,
                                      args.channels, args.channels, const_cast<void*>(data), type,
                                      CUSPARSE_ORDER_ROW);
  };
  const auto weights = make<cusparseSpMatDescr_t>(
      cusparseCreateCoo, cusparseDestroySpMat, height, width, entries, rows->data(),
      columns->data(), values->data(), CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, type);
  const auto x = dense(width, args.x);
  const auto out = dense(height, args.out);

  thread_local const auto handle = make<cusparseHandle_t>(cusparseCreate, cusparseDestroy);
  check_sparse(cusparseSetStream(handle.get(), stream()));
  const T one = 1;
  const T zero = 0;
  const auto call = [&](auto function, auto last_argument) {
    constexpr auto kAsItIs = CUSPARSE_OPERATION_NON_TRANSPOSE;
    check_sparse(function(handle.get(), kAsItIs, kAsItIs, &one, weights.get(), x.get(), &zero,
                          out.get(), type, kAlgorithm, last_argument));
  };
  size_t bytes = 0;
  call(cusparseSpMM_bufferSize, &bytes);
  call(cusparseSpMM, Storage::allocate(static_cast<int64_t>(bytes), Device::cuda())->data());
}

}  // namespace

bool fits_a_sparse_matrix(const EdgeArgs& args) {
  const int64_t edges = args.targets.elements;
  return edges <= args.targets.segments * args.num_sources &&
         std::max({edges, args.targets.segments, args.num_sources}) * args.heads <= INT32_MAX;
}

void aggregate(const EdgeArgs& args) {
  args.dtype == DType::Float32 ? multiply<float>(args) : multiply<double>(args);
}

}  // namespace edgefuse::detail::cuda
