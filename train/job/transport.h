#pragma once

#include <memory>
#include <span>

#include <edgefuse/core/tensor.h>

namespace edgefuse::detail {

/// A library's way to add up a tensor over the processes of a job.
class Transport {
 public:
  virtual ~Transport() = default;
  /// Both are contiguous. On a GPU it only queues work.
  virtual void sum(const Tensor& values, const Tensor& total) = 0;
};

class Processes : public Transport {
 public:
  /// Gives every process the bytes of rank 0.
  virtual void broadcast(std::span<char> bytes) = 0;

  int rank = 0;
  int size = 1;
};

// The linker takes these from mpi.cpp and nccl.cpp, or from the files that stand in for them.
std::unique_ptr<Processes> join_processes();
std::unique_ptr<Transport> join_gpus(Processes& processes);

}  // namespace edgefuse::detail
