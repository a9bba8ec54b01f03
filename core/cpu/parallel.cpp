// Why a pool of our own. OpenMP makes a loop wait for every thread of its team, even one that has
// no core, and its threads are lost in a fork(). oneTBB waits only for tasks that have begun, but
// it too leaves a forked child without workers unless the parent ends them before each fork, which
// a library cannot arrange. Its tasks also come from the heap, and it caps the threads of all
// callers together, where each Predictor context has a count of its own.

#include <algorithm>
#include <atomic>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <system_error>
#include <utility>
#include <vector>

#include <pthread.h>

#include <edgefuse/core/cpu/parallel.h>
#include <edgefuse/core/cpu/worker.h>
#include <edgefuse/core/device.h>
#include <edgefuse/core/fail.h>

namespace edgefuse::detail {
namespace {

// True inside a task, and once this thread's pool has ended, as in a static object's destructor.
thread_local bool runs_loops_alone = false;

// Each calling thread has its own, so callers never wait for each other.
class ThreadPool {
 public:
  void run(int64_t count, int64_t threads, RangeTask task) {
    grow_to(threads);
    task_ = task;
    threads_ = threads;
    chunk_ = 1 + count / (kChunksAThread * threads);
    for (int64_t i = 0; i < threads; ++i) {
      shares_[i].next.store(count * i / threads, std::memory_order_relaxed);
      shares_[i].end = count * (i + 1) / threads;
    }
    for (int64_t i = 1; i < threads; ++i) workers_[i - 1].invite();
    work(0);
    runs_loops_alone = false;
    for (int64_t i = 1; i < threads; ++i) workers_[i - 1].dismiss();
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
  }

 private:
  static constexpr int64_t kChunksAThread = 32;

  struct alignas(128) Share {
    std::atomic<int64_t> next = 0;
    int64_t end = 0;
  };

  void grow_to(int64_t threads) {
    if (std::ssize(shares_) < threads) shares_ = std::vector<Share>(threads);
    try {
      for (int64_t i = std::ssize(workers_) + 1; i < threads; ++i)
        workers_.emplace_back([this, i] { work(i); });
    } catch (const std::system_error& error) {
      fail("cannot start {} threads: {}. Ask for fewer, with --threads or OMP_NUM_THREADS", threads,
           error.code().message());
    }
  }

  // A thread starts on the same share in every loop, whose rows its cache still holds. It then
  // steals from the others, since degrees are skewed and a thread may be late or never come.
  void work(int64_t thread) noexcept {
    runs_loops_alone = true;
    for (int64_t turn = 0; turn < threads_; ++turn) {
      Share& share = shares_[(thread + turn) % threads_];
      while (share.next.load(std::memory_order_relaxed) < share.end) {
        const int64_t begin = share.next.fetch_add(chunk_, std::memory_order_relaxed);
        if (begin < share.end) run_chunk(begin, std::min(share.end, begin + chunk_));
      }
    }
  }

  // The lowest range's error is kept, so that timing does not choose the message.
  void run_chunk(int64_t begin, int64_t end) noexcept {
    try {
      task_(begin, end);
    } catch (...) {
      const std::scoped_lock lock(error_mutex_);
      if (error_ && error_begin_ < begin) return;
      error_ = std::current_exception();
      error_begin_ = begin;
    }
  }

  RangeTask task_;
  int64_t threads_ = 0, chunk_ = 0;
  std::vector<Share> shares_;
  std::mutex error_mutex_;
  std::exception_ptr error_;
  int64_t error_begin_ = 0;
  std::deque<Worker> workers_;  // Last, so that they stop first.
};

struct PoolOwner {
  ~PoolOwner() { runs_loops_alone = true; }
  std::unique_ptr<ThreadPool> pool;
};
thread_local PoolOwner pool_owner;

// A forked child has none of the workers, so it could never join them. It makes a new pool.
void abandon_pool() { [[maybe_unused]] const ThreadPool* leaked = pool_owner.pool.release(); }

ThreadPool& own_pool() {
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, abandon_pool);
  if (!pool_owner.pool) pool_owner.pool = std::make_unique<ThreadPool>();
  return *pool_owner.pool;
}

}  // namespace

void run_on_threads(int64_t count, RangeTask task) {
  const int64_t threads = runs_loops_alone ? 1 : std::min<int64_t>(num_threads(), count);
  if (threads > 1) {
    own_pool().run(count, threads, task);
  } else {
    task(0, count);
  }
}

}  // namespace edgefuse::detail
