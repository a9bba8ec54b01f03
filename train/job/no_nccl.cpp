#include <edgefuse/core/fail.h>
#include <edgefuse/train/job/transport.h>

std::unique_ptr<edgefuse::detail::Transport> edgefuse::detail::join_gpus(Processes& /*processes*/) {
  fail(
      "this build of edgefuse cannot use GPUs under mpirun: install NCCL's header, and build "
      "again");
}
