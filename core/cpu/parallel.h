#pragma once

#include <cstdint>

namespace edgefuse::detail {

/// A reference to a function of (begin, end). Unlike std::function, it never allocates.
class RangeTask {
 public:
  RangeTask() = default;
  template <class Task>
  explicit RangeTask(const Task* task)
      : task_(task), call_([](const void* erased, int64_t begin, int64_t end) {
          (*static_cast<const Task*>(erased))(begin, end);
        }) {}

  void operator()(int64_t begin, int64_t end) const { call_(task_, begin, end); }

 private:
  const void* task_ = nullptr;
  void (*call_)(const void*, int64_t, int64_t) = nullptr;
};

void run_on_threads(int64_t count, RangeTask task);

/// Calls `task(begin, end)` for ranges that cover [0, count) once, on up to num_threads() threads
/// and in no fixed order. Where the ranges are cut depends on the thread count, so results must
/// not. If tasks throw, it throws what the lowest range threw. Inside a task it uses one thread.
template <class Task>
void parallel_ranges(int64_t count, bool is_worth_threads, const Task& task) {
  if (is_worth_threads && count > 1) {
    run_on_threads(count, RangeTask(&task));
  } else if (count > 0) {
    task(int64_t{0}, count);
  }
}

/// Calls `task(i)` for each i in [0, count), likewise. If tasks throw, it throws what the one of
/// the lowest number threw, and later ones may not have run.
template <class Task>
void parallel_for(int64_t count, bool is_worth_threads, const Task& task) {
  parallel_ranges(count, is_worth_threads, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) task(i);
  });
}

template <class Task>
void parallel_for(int64_t count, const Task& task) {
  parallel_for(count, /*is_worth_threads=*/true, task);
}

}  // namespace edgefuse::detail
