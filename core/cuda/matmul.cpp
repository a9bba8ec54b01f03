#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <tuple>

#include <cublasLt.h>

#include <edgefuse/core/cuda/runtime.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/memory/storage.h>

namespace edgefuse::detail::cuda {
namespace {

constexpr size_t kPlansKept = 16384;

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

cublasComputeType_t blas_compute_type(const MatmulArgs& args) {
  if (args.dtype == DType::Float64) return CUBLAS_COMPUTE_64F;
  if (args.precision == Precision::Fp32 || args.bf16_operands) return CUBLAS_COMPUTE_32F;
  return args.precision == Precision::Tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32
                                           : CUBLAS_COMPUTE_32F_FAST_16BF;
}

// cuBLAS is column-major, so it is asked for the transposed result: out' = b' a'.
class Plan {
 public:
  Plan(const MatmulArgs& args, uint32_t alignment) : rounds_result_(args.bf16_result) {
    const bool doubles = args.dtype == DType::Float64;
    const cudaDataType type = doubles ? CUDA_R_64F : CUDA_R_32F;
    const cudaDataType operands = args.bf16_operands ? CUDA_R_16BF : type;
    check_blas(cublasLtMatmulDescInit(&product_, blas_compute_type(args), type));
    describe(CUBLASLT_MATMUL_DESC_TRANSA, args.transpose_b, args.n, args.k, args.b_strides().row,
             operands, first_);
    describe(CUBLASLT_MATMUL_DESC_TRANSB, args.transpose_a, args.k, args.m, args.a_strides().row,
             operands, second_);
    check_blas(cublasLtMatrixLayoutInit(&out_, args.bf16_result ? CUDA_R_16BF : type, args.n,
                                        args.m, args.out_strides().row));
    if (args.batches > 1) {
      repeat(first_, args.batches, args.b_strides().matrix);
      repeat(second_, args.batches, args.a_strides().matrix);
      repeat(out_, args.batches, args.out_strides().matrix);
    }
    if (args.bias != nullptr) {
      set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
      set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, args.bias);
    }
    choose_algorithm(alignment, args.algorithm);
  }

  template <class T>
  void run(const MatmulArgs& args) {
    const T one = 1;
    const T zero = 0;
    if (args.bias != nullptr) set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, args.bias);
    const auto own =
        args.workspace != nullptr
            ? nullptr
            : Storage::allocate(static_cast<int64_t>(choice_.workspaceSize), Device::cuda());
    check_blas(cublasLtMatmul(handle(), &product_, &one, args.b, &first_, args.a, &second_, &zero,
                              args.out, &out_, args.out, &out_, &choice_.algo,
                              own ? own->data() : args.workspace, choice_.workspaceSize, stream()));
  }

 private:
  template <class T>
  void set(cublasLtMatmulDescAttributes_t which, const T& value) {
    check_blas(cublasLtMatmulDescSetAttribute(&product_, which, static_cast<const void*>(&value),
                                              sizeof value));
  }

  void describe(cublasLtMatmulDescAttributes_t which, bool transposed, int64_t rows,
                int64_t columns, int64_t stride, cudaDataType type,
                cublasLtMatrixLayoutOpaque_t& layout) {
    set(which, transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
    if (transposed) std::swap(rows, columns);
    check_blas(cublasLtMatrixLayoutInit(&layout, type, rows, columns, stride));
  }

  static void repeat(cublasLtMatrixLayoutOpaque_t& layout, int64_t batches, int64_t stride) {
    const auto count = static_cast<int32_t>(batches);
    check_blas(cublasLtMatrixLayoutSetAttribute(&layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &count,
                                                sizeof count));
    check_blas(cublasLtMatrixLayoutSetAttribute(
        &layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &stride, sizeof stride));
  }

  void choose_algorithm(uint32_t alignment, int algorithm) {
    cublasLtMatmulPreferenceOpaque_t wishes;
    check_blas(cublasLtMatmulPreferenceInit(&wishes));
    const auto wish = [&](cublasLtMatmulPreferenceAttributes_t which, const auto& value) {
      check_blas(cublasLtMatmulPreferenceSetAttribute(&wishes, which, &value, sizeof value));
    };
    wish(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, size_t{kMatmulWorkspace});
    // The other ways to split a sum keep its parts in the result's type, which may be bfloat16.
    if (rounds_result_)
      wish(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
           uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
    for (const auto which :
         {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
          CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES}) {
      wish(which, alignment);
    }
    std::array<cublasLtMatmulHeuristicResult_t, kMatmulAlgorithms> suggestions{};
    int found = 0;
    check_blas(cublasLtMatmulAlgoGetHeuristic(handle(), &product_, &first_, &second_, &out_, &out_,
                                              &wishes, algorithm == 0 ? 1 : kMatmulAlgorithms,
                                              suggestions.data(), &found));
    if (found == 0) fail("matmul: cuBLASLt has no algorithm for these shapes");
    choice_ = suggestions[algorithm < found ? algorithm : 0];
  }

  bool rounds_result_;
  cublasLtMatmulDescOpaque_t product_{};
  cublasLtMatrixLayoutOpaque_t first_{};
  cublasLtMatrixLayoutOpaque_t second_{};
  cublasLtMatrixLayoutOpaque_t out_{};
  cublasLtMatmulHeuristicResult_t choice_{};
};

}  // namespace

void matmul(const MatmulArgs& args) {
  check_selected_gpu();  // The handle belongs to the GPU that is selected when it is made.
  if (args.dtype == DType::Float32) check_supports(args.precision);
  const uint32_t alignment = std::min({alignment_of(args.a), alignment_of(args.b),
                                       alignment_of(args.out), alignment_of(args.bias)});
  const std::tuple key{
      args.batches,       args.m,           args.n,         args.k,           args.transpose_a,
      args.transpose_b,   args.dtype,       args.precision, alignment,        args.bias != nullptr,
      args.bf16_operands, args.bf16_result, args.algorithm, args.side_by_side};
  thread_local std::map<std::remove_const_t<decltype(key)>, Plan> plans;
  if (plans.size() > kPlansKept) plans.clear();
  Plan& plan = plans.try_emplace(key, args, alignment).first->second;
  args.dtype == DType::Float32 ? plan.run<float>(args) : plan.run<double>(args);
}

}  // namespace edgefuse::detail::cuda
