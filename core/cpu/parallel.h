#pragma once

#include <cstdint>
#include <exception>
#include <mutex>

#include <omp.h>

namespace edgefuse::detail {

/// Whether `work` is above `least`, and there is another thread to share it with. Code must go
/// round a parallel region that is not: OpenMP allocates a team each time, even a team of one.
inline bool is_worth_threads(int64_t work, int64_t least) {
  return work > least && omp_get_max_threads() > 1;
}

/// Carries an exception, such as a lack of memory, out of a parallel region. One that left it by
/// itself would end the process.
class TaskErrors {
 public:
  template <class Task>
  void run(int64_t number, const Task& task) noexcept {
    try {
      task();
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      if (first_ && first_number_ < number) return;
      first_ = std::current_exception();
      first_number_ = number;
    }
  }

  /// Throws what the task of the lowest number threw, so that timing does not choose the message.
  void rethrow() const {
    if (first_) std::rethrow_exception(first_);
  }

 private:
  std::mutex mutex_;
  std::exception_ptr first_;
  int64_t first_number_ = 0;
};

/// Calls `task(i)` for each i in [0, count), on several threads and in no fixed order. If tasks
/// throw, it throws what the one of the lowest number threw.
template <class Task>
void parallel_for(int64_t count, const Task& task) {
  TaskErrors errors;
#pragma omp parallel for schedule(dynamic) if (count > 1)
  for (int64_t i = 0; i < count; ++i) errors.run(i, [&] { task(i); });
  errors.rethrow();
}

}  // namespace edgefuse::detail
