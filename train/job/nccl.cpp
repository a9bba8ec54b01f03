#include <exception>

#include <dlfcn.h>
#include <nccl.h>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/tensor_impl.h>
#include <edgefuse/train/job/transport.h>

namespace edgefuse::detail {
namespace {

// Loaded on demand: it is large, and only jobs on GPUs need it.
template <class Function>
Function* nccl_function(const char* name) {
  static void* const library = dlopen("libnccl.so.2", RTLD_NOW);
  void* function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr)
    fail("GPUs under mpirun need NCCL 2.9 or later: put libnccl.so.2 on LD_LIBRARY_PATH");
  return reinterpret_cast<Function*>(function);
}

#define EF_NCCL(name) nccl_function<decltype(name)>(#name)

void check(ncclResult_t status, const char* action) {
  if (status == ncclSuccess) return;
  fail("NCCL could not {}: {}. NCCL_DEBUG=WARN tells more", action,
       EF_NCCL(ncclGetErrorString)(status));
}

class Nccl final : public Transport {
 public:
  explicit Nccl(Processes& processes) {
    ncclUniqueId id{};
    if (processes.rank == 0) check(EF_NCCL(ncclGetUniqueId)(&id), "start");
    processes.broadcast(id.internal);
    check(EF_NCCL(ncclCommInitRank)(&gpus_, processes.size, id, processes.rank),
          "join the GPUs, of which each process needs its own");
  }
  Nccl(const Nccl&) = delete;
  Nccl& operator=(const Nccl&) = delete;

  // After an error, it would wait for sums that never end.
  ~Nccl() override {
    if (std::uncaught_exceptions() == 0) destroy_(gpus_);
  }

  void sum(const Tensor& values, const Tensor& total) override {
    check(all_reduce_(address(values), address(total), total.numel(),
                      total.dtype() == DType::Float64 ? ncclFloat64 : ncclFloat32, ncclSum, gpus_,
                      static_cast<cudaStream_t>(total.device().stream())),
          "add up values");
  }

 private:
  decltype(&ncclAllReduce) all_reduce_ = EF_NCCL(ncclAllReduce);
  decltype(&ncclCommDestroy) destroy_ = EF_NCCL(ncclCommDestroy);
  ncclComm_t gpus_ = nullptr;
};

}  // namespace

std::unique_ptr<Transport> join_gpus(Processes& processes) {
  return std::make_unique<Nccl>(processes);
}

}  // namespace edgefuse::detail
