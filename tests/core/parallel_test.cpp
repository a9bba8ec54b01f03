#include <atomic>
#include <thread>

#include <edgefuse/core/cpu/parallel.h>
#include <edgefuse/core/fail.h>

#include "support/checks.h"

namespace edgefuse::testing {
namespace {

TEST(Threads, TheErrorOfTheLowestTaskIsTheOneThrown) {
  detail::TaskErrors errors;
  std::atomic<int> finished = 0;
  const auto count_down = [&](int64_t from) {
    for (int64_t task = from; task >= 0; task -= 2) {
      errors.run(task, [&] {
        if (task % 5 == 3) fail("task {} failed", task);
        ++finished;
      });
    }
  };
  std::thread other(count_down, 99);
  count_down(98);
  other.join();
  EXPECT_EQ(finished, 80);
  EXPECT_TRUE(fails_with([&] { errors.rethrow(); }, {"task 3 failed"}));
}

}  // namespace
}  // namespace edgefuse::testing
