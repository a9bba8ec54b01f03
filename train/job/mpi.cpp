#include <exception>

#include <mpi.h>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/tensor_impl.h>
#include <edgefuse/train/job/transport.h>

namespace edgefuse::detail {
namespace {

// No call's status is checked: by default, MPI ends the whole job at an error.
class Mpi final : public Processes {
 public:
  Mpi() {
    int started = 0, ended = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    if (ended != 0) fail("Job: a process can join only one job, as MPI cannot start twice");
    owns_ = started == 0;
    if (int given = 0; owns_) MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &given);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
  }
  Mpi(const Mpi&) = delete;
  Mpi& operator=(const Mpi&) = delete;

  // After an error, finalising would wait for processes that are waiting for a sum.
  ~Mpi() override {
    if (owns_ && std::uncaught_exceptions() == 0) MPI_Finalize();
  }

  void sum(const Tensor& values, const Tensor& total) override {
    if (total.numel() > INT32_MAX) fail("Job::sum: MPI takes at most {} values", INT32_MAX);
    MPI_Allreduce(address(values), address(total), static_cast<int>(total.numel()),
                  total.dtype() == DType::Float64 ? MPI_DOUBLE : MPI_FLOAT, MPI_SUM,
                  MPI_COMM_WORLD);
  }

  void broadcast(std::span<char> bytes) override {
    MPI_Bcast(bytes.data(), static_cast<int>(bytes.size()), MPI_BYTE, 0, MPI_COMM_WORLD);
  }

 private:
  bool owns_ = false;
};

}  // namespace

std::unique_ptr<Processes> join_processes() { return std::make_unique<Mpi>(); }

}  // namespace edgefuse::detail
