#pragma once

#include <string>

#include <edgefuse/core/module/module.h>
#include <edgefuse/train/job/job.h>

namespace edgefuse::detail {

/// What fit() asks of a job, or of a process on its own.
class Team {
 public:
  explicit Team(const Job* job) : job_(job) {}

  int rank() const { return job_ != nullptr ? job_->rank() : 0; }
  int size() const { return job_ != nullptr ? job_->size() : 1; }

  struct Share {
    int64_t begin = 0, end = 0;
    /// A process that is left without a row must still join the sum, so it takes one that weighs 0.
    bool counts = true;
  };
  /// This process's rows of a batch.
  Share share_of(int64_t rows) const;
  /// The most rows of a share, and if there are several, those of the whole batch.
  Shape most_of(int64_t rows) const;

  // Each of these waits for all the processes.

  /// The sum, on the CPU.
  Tensor all_reduce(const Tensor& values) const;
  bool any(bool holds) const;
  void wait() const { any(false); }
  /// Throws, saying that they differ in `what`, unless all have the same `text`.
  void check_alike(const std::string& text, const std::string& what) const;
  /// Gives all the values that rank 0 has.
  void broadcast(const std::vector<NamedTensor>& tensors) const;

 private:
  const Job* job_;
};

}  // namespace edgefuse::detail
