#include <edgefuse/core/fail.h>
#include <edgefuse/core/kernels/backend.h>
#include <edgefuse/sampling/neighbors/job.h>

void edgefuse::detail::neighbors::queue_on_the_gpu(const Job& /*job*/) {
  fail("no GPU can be used: {}", cuda_problem());
}
