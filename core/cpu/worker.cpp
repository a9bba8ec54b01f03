#include <chrono>
#include <utility>

#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <edgefuse/core/cpu/worker.h>

namespace edgefuse::detail {
namespace {

// Long enough to bridge the gap between two kernels, so that neither side pays for a wake-up.
constexpr std::chrono::microseconds kLongestSpin(100);

// Not std::atomic's wait(): that of libstdc++ yields first, which on a busy core gives away a whole
// time slice.
template <class State>
void sleep_while(std::atomic<State>& state, State value) {
  while (state == value) syscall(SYS_futex, &state, FUTEX_WAIT_PRIVATE, value, nullptr);
}

void wake_sleeper(void* state) { syscall(SYS_futex, state, FUTEX_WAKE_PRIVATE, 1); }

// Spinning on the core of the thread that is to change `state` would only keep that one waiting.
template <class State>
void spin_while(const std::atomic<State>& state, State value, const std::atomic<int>& its_core) {
  if (state != value) return;
  const auto end = std::chrono::steady_clock::now() + kLongestSpin;
  while (state == value && std::chrono::steady_clock::now() < end) {
    if (sched_getcpu() == its_core) std::this_thread::yield();
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
  }
}

}  // namespace

Worker::Worker(std::function<void()> job) : job_(std::move(job)), thread_([this] { serve(); }) {}

Worker::~Worker() {
  dismiss();
  state_ = State::Stopped;
  wake_sleeper(&state_);
  thread_.join();
}

void Worker::invite() {
  owner_core_.store(sched_getcpu(), std::memory_order_relaxed);
  if (state_.exchange(State::Invited) == State::Asleep) wake_sleeper(&state_);
}

void Worker::dismiss() {
  if (change(State::Invited, State::Idle)) return;
  spin_while(state_, State::Working, core_);
  if (change(State::Working, State::Awaited)) sleep_while(state_, State::Awaited);
}

void Worker::serve() {
  while (state_ != State::Stopped) {
    if (change(State::Invited, State::Working)) {
      core_.store(sched_getcpu(), std::memory_order_relaxed);
      job_();
      if (state_.exchange(State::Idle) == State::Awaited) wake_sleeper(&state_);
    }
    spin_while(state_, State::Idle, owner_core_);
    if (change(State::Idle, State::Asleep)) sleep_while(state_, State::Asleep);
  }
}

}  // namespace edgefuse::detail
