#pragma once

#include <vector>

#include <edgefuse/compile/program/program.h>
#include <edgefuse/compile/program/sizes.h>
#include <edgefuse/core/fault.h>

namespace edgefuse::detail {

/// Launches a program's steps on bare addresses. The tensors that library calls need are made once,
/// and then only pointed and resized, so that it allocates nothing.
class Launcher {
 public:
  /// The program must outlive it. With a `fault` in pinned memory, it shares neither that record
  /// nor a workspace with the GPU's other streams.
  Launcher(const Program& program, Fault* fault);

  /// `addresses` has one for each buffer.
  void launch(size_t number, Grid grid, const std::vector<void*>& addresses, const Sizes& sizes);

 private:
  struct LibraryCall {
    Inputs operands;
    Tensor out;
    Attributes attributes;
  };

  const Program& program_;
  Fault* fault_;
  std::shared_ptr<Storage> workspace_;
  std::vector<LibraryCall> calls_;  ///< For each step.
  std::vector<void*> pointers_;
};

}  // namespace edgefuse::detail
