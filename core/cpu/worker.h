#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <thread>

namespace edgefuse::detail {

/// A thread that runs `job` once for each invitation that it takes up in time. Only the thread
/// that made it may use it.
class Worker {
 public:
  explicit Worker(std::function<void()> job);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  void invite();
  /// Withdraws the invitation; or if the job has begun, waits for its end.
  void dismiss();

 private:
  enum class State : uint32_t {
    Idle,
    Asleep,
    Invited,
    Working,
    Awaited,  ///< Working, while its owner sleeps.
    Stopped,
  };

  void serve();
  bool change(State from, State to) { return state_.compare_exchange_strong(from, to); }

  alignas(128) std::atomic<State> state_ = State::Idle;
  std::atomic<int> owner_core_ = -1, core_ = -1;  // Where each of the two threads last ran.
  std::function<void()> job_;
  std::thread thread_;
};

}  // namespace edgefuse::detail
