#pragma once

#include <memory>
#include <vector>

#include <edgefuse/core/tensor.h>

namespace edgefuse {

/// The processes that mpirun started, which train one model together; without mpirun, this one
/// alone. Make one at the top of main(), before any use of the GPU: it gives each process of a
/// machine its own GPU and its share of the cores. If an exception destroys it, mpirun ends them
/// all.
class Job {
 public:
  /// Under mpirun, a process can make only one in its life, and throws if the build has no MPI.
  /// It also throws if another launcher, such as srun, started several: each would train alone.
  Job();
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job();

  /// This process's number, from 0, and how many there are.
  int rank() const;
  int size() const;

  // Every process must make the same calls to these, in the same order. They can be compiled.

  /// The sum of each process's floating-point `values`: by MPI on the CPU, and NCCL on the GPU.
  Tensor sum(const Tensor& values) const;
  /// Replaces each gradient by that sum, all in one exchange.
  void sum_gradients(const std::vector<Tensor>& parameters) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace edgefuse
