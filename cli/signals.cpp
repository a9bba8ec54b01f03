#include "signals.h"

#include <atomic>
#include <csignal>
#include <ctime>

namespace edgefuse::cli {
namespace {

std::atomic<int> first_signal = 0;
std::atomic<std::time_t> first_time = 0;

// Programs such as timeout send one signal twice at once. A hangup or a closed pipe that repeats is
// nobody's wish to stop sooner.
void leave_word(int number) {
  const std::time_t now = std::time(nullptr);
  if (first_time == 0) first_time = now;
  if (first_signal == 0) first_signal = number;
  if (now - first_time < 2 || number == SIGHUP || number == SIGPIPE) return;
  std::signal(number, SIG_DFL);
  std::raise(number);
}

}  // namespace

void defer_signals() {
  struct sigaction action{};
  action.sa_handler = leave_word;
  action.sa_flags = SA_RESTART;
  for (const int number : {SIGINT, SIGTERM}) sigaction(number, &action, nullptr);
  for (const int number : {SIGHUP, SIGPIPE}) {
    struct sigaction inherited{};
    sigaction(number, nullptr, &inherited);
    if (inherited.sa_handler != SIG_IGN) sigaction(number, &action, nullptr);
  }
}

int deferred_signal() { return first_signal; }

}  // namespace edgefuse::cli
