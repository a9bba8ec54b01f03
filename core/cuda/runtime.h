#pragma once

#include <cuda_runtime_api.h>

#include <edgefuse/core/backend.h>

namespace edgefuse::detail::cuda {

/// Throws if `status` is an error, saying what was being done.
void check(cudaError_t status, const char* action);

const cudaDeviceProp& properties();

/// Where this thread queues GPU work: the one stream of the process, outside a StreamScope.
cudaStream_t stream();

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

void grouped_matmul(const GroupedArgs& args);
void grouped_outer(const GroupedArgs& args);

// The kernels that call NVIDIA's libraries.
void matmul(const MatmulArgs& args);
void aggregate(const EdgeArgs& args);
/// cuSPARSE refuses more entries than a matrix has places, which duplicate edges can make.
bool fits_a_sparse_matrix(const EdgeArgs& args);
void sort_order(const RelationView& relation, int32_t* order);

}  // namespace edgefuse::detail::cuda
