#pragma once

#include <cuda_runtime_api.h>

#include <edgefuse/core/kernels/backend.h>

namespace edgefuse::detail::cuda {

/// Throws if `status` is an error, saying what was being done.
void check(cudaError_t status, const char* action);

const cudaDeviceProp& properties();

/// Throws if the host program has selected a GPU other than the process's on this thread. What is
/// allocated or launched then would be on that one, and all else on ours.
void check_selected_gpu();

/// Throws if the GPU has no hardware for it.
void check_supports(Precision precision);

/// Where this thread queues GPU work: the one stream of the process, outside a StreamScope.
/// Every launch asks for it, so it calls check_selected_gpu().
cudaStream_t stream();
/// The same for a destructor, which must not throw.
cudaStream_t unchecked_stream();

/// One that does not wait for the default stream.
std::shared_ptr<CUstream_st> new_stream();

/// Sends this thread's work to another stream for a scope.
class StreamScope {
 public:
  explicit StreamScope(cudaStream_t stream);
  StreamScope(const StreamScope&) = delete;
  StreamScope& operator=(const StreamScope&) = delete;
  ~StreamScope();

 private:
  cudaStream_t previous_;
};

/// See Backend::use_stream().
cudaStream_t use_callers_stream(cudaStream_t stream);
/// If this thread is on a caller's stream: has that wait for our own, or our own for that.
void order_callers_stream(bool after_ours);

void edit_loops(const LoopArgs& args);
void plan_walks(std::span<const WalkArgs> all);
void copy(std::span<const CopyArgs> all);
/// Sets *differ if the blocks of any pair do.
void compare(std::span<const CompareArgs> all, bool* differ);
void zero_padding(std::span<const PadArgs> all);
void grouped_matmul(const GroupedArgs& args);
void grouped_outer(const GroupedArgs& args);

// The kernels that call NVIDIA's libraries.
void matmul(const MatmulArgs& args);
void aggregate(const EdgeArgs& args);
/// cuSPARSE refuses more entries than a matrix has places, which duplicate edges can make.
bool fits_a_sparse_matrix(const EdgeArgs& args);
/// One line, from its start. Unlike floats, integers may be added in any order.
void scan_integers(const ScanArgs& args);
void build_csr(std::span<const CsrArgs> all);

}  // namespace edgefuse::detail::cuda
