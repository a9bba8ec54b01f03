// Stands in for the GPU back end in a build without CUDA.

#include <edgefuse/core/fail.h>
#include <edgefuse/core/kernels/backend.h>

namespace edgefuse::detail {

const std::string& cuda_problem() {
  static const std::string problem = "this build of edgefuse has no CUDA support";
  return problem;
}

Backend& cuda_backend() { fail("no GPU can be used: {}", cuda_problem()); }

int choose_gpu(std::optional<int> /*wanted*/) { fail("no GPU can be used: {}", cuda_problem()); }

std::shared_ptr<void> pinned_memory(size_t /*bytes*/) {
  fail("no GPU can be used: {}", cuda_problem());
}

}  // namespace edgefuse::detail
