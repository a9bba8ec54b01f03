#include <edgefuse/core/fail.h>
#include <edgefuse/train/job/transport.h>

std::unique_ptr<edgefuse::detail::Processes> edgefuse::detail::join_processes() {
  fail(
      "this build of edgefuse cannot run under mpirun: install Open MPI's headers, and build "
      "again");
}
