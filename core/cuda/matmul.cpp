#include <algorithm>
#include <map>
#include <memory>
#include <tuple>

#include <cublasLt.h>

#include <edgefuse/core/cuda/runtime.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/storage.h>

namespace edgefuse::detail::cuda {
namespace {

constexpr size_t kWorkspaceLimit = size_t{32} << 20;
constexpr size_t kPlansKept = 1024;

void check_blas(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  fail("cuBLASLt failed in matmul: {}", cublasLtGetStatusString(status));
}

cublasLtHandle_t handle() {
  static cublasLtHandle_t shared = [] {
    cublasLtHandle_t created = nullptr;
    check_blas(cublasLtCreate(&created));
    return created;
  }();
  return shared;
}

// No algorithm gains from more than 16 bytes, so the choice does not vary with the allocator.
uint32_t alignment_of(const void* data) {
  const auto address = reinterpret_cast<uintptr_t>(data) | 16U;
  return static_cast<uint32_t>(address & -address);
}

// cuBLAS is column-major, so it is asked for the transposed result: out' = b' a'.
class Plan {
 public:
  Plan(const MatmulArgs& args, uint32_t alignment) {
    const bool doubles = args.dtype == DType::Float64;
    const cudaDataType type = doubles ? CUDA_R_64F : CUDA_R_32F;
    const cublasComputeType_t floats =
        args.precision == Precision::Tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
    check_blas(cublasLtMatmulDescInit(&product_, doubles ? CUBLAS_COMPUTE_64F : floats, type));
    describe(CUBLASLT_MATMUL_DESC_TRANSA, args.transpose_b, args.n, args.k, type, first_);
    describe(CUBLASLT_MATMUL_DESC_TRANSB, args.transpose_a, args.k, args.m, type, second_);
    check_blas(cublasLtMatrixLayoutInit(&out_, type, args.n, args.m, args.n));
    choose_algorithm(alignment);
  }

  template <class T>
  void run(const MatmulArgs& args) {
    const T one = 1;
    const T zero = 0;
    const auto workspace =
        Storage::allocate(static_cast<int64_t>(choice_.workspaceSize), Device::cuda());
    check_blas(cublasLtMatmul(handle(), &product_, &one, args.b, &first_, args.a, &second_, &zero,
                              args.out, &out_, args.out, &out_, &choice_.algo, workspace->data(),
                              choice_.workspaceSize, stream()));
  }

 private:
  void describe(cublasLtMatmulDescAttributes_t which, bool transposed, int64_t rows,
                int64_t columns, cudaDataType type, cublasLtMatrixLayoutOpaque_t& layout) {
    const cublasOperation_t operation = transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    check_blas(cublasLtMatmulDescSetAttribute(&product_, which, &operation, sizeof operation));
    if (transposed) std::swap(rows, columns);
    check_blas(cublasLtMatrixLayoutInit(&layout, type, rows, columns, rows));
  }

  void choose_algorithm(uint32_t alignment) {
    cublasLtMatmulPreferenceOpaque_t wishes;
    check_blas(cublasLtMatmulPreferenceInit(&wishes));
    const auto wish = [&](cublasLtMatmulPreferenceAttributes_t which, const auto& value) {
      check_blas(cublasLtMatmulPreferenceSetAttribute(&wishes, which, &value, sizeof value));
    };
    wish(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kWorkspaceLimit);
    for (const auto which :
         {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
          CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES}) {
      wish(which, alignment);
    }
    int found = 0;
    check_blas(cublasLtMatmulAlgoGetHeuristic(handle(), &product_, &first_, &second_, &out_, &out_,
                                              &wishes, 1, &choice_, &found));
    if (found == 0) fail("matmul: cuBLASLt has no algorithm for these shapes");
  }

  cublasLtMatmulDescOpaque_t product_{};
  cublasLtMatrixLayoutOpaque_t first_{};
  cublasLtMatrixLayoutOpaque_t second_{};
  cublasLtMatrixLayoutOpaque_t out_{};
  cublasLtMatmulHeuristicResult_t choice_{};
};

}  // namespace

void matmul(const MatmulArgs& args) {
  const uint32_t alignment =
      std::min({alignment_of(args.a), alignment_of(args.b), alignment_of(args.out)});
  const std::tuple key{args.m,           args.n,     args.k,         args.transpose_a,
                       args.transpose_b, args.dtype, args.precision, alignment};
  thread_local std::map<std::remove_const_t<decltype(key)>, Plan> plans;
  if (plans.size() > kPlansKept) plans.clear();
  Plan& plan = plans.try_emplace(key, args, alignment).first->second;
  args.dtype == DType::Float32 ? plan.run<float>(args) : plan.run<double>(args);
}

}  // namespace edgefuse::detail::cuda
