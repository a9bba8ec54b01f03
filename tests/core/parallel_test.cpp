#include <algorithm>
#include <atomic>
#include <barrier>
#include <cstdlib>
#include <filesystem>
#include <set>
#include <thread>

#include <sched.h>

#include <edgefuse/core/cpu/cores.h>
#include <edgefuse/core/cpu/parallel.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/files.h>

#include "support/checks.h"

namespace edgefuse::testing {
namespace {

using detail::parallel_for;

// A new thread has a limit and a pool of its own, which end with it.
std::jthread with_threads(int threads, const std::function<void()>& work) {
  return std::jthread([=] {
    set_num_threads(threads);
    work();
  });
}

void expect_each_task_once(int64_t count) {
  std::vector<int> runs(count);
  parallel_for(count, [&](int64_t i) { ++runs[i]; });
  EXPECT_EQ(std::ranges::count(runs, 1), count);
}

TEST(Threads, RunEachTaskOnceForSeveralCallersAtOnce) {
  std::vector<std::jthread> callers;
  for (const int threads : {1, 2, 3, 9}) {
    callers.push_back(with_threads(threads, [] {
      for (int loop = 0; loop < 2000; ++loop)
        expect_each_task_once(loop % 100 == 0 ? 5003 : loop % 12);
    }));
  }
}

TEST(Threads, AreAsManyAsTheCallersLimit) {
  with_threads(1, [] {
    for (const int threads : {4, 2, 5}) {
      set_num_threads(threads);
      // No task ends until so many have begun.
      std::barrier together(threads);
      parallel_for(threads, [&](int64_t /*task*/) { together.arrive_and_wait(); });

      std::vector<std::thread::id> takers(1000);
      parallel_for(1000, [&](int64_t i) { takers[i] = std::this_thread::get_id(); });
      EXPECT_LE(std::set(takers.begin(), takers.end()).size(), threads);
    }
  });
}

TEST(Threads, RunALoopInsideATaskOnThatTasksThread) {
  with_threads(3, [] {
    parallel_for(12, [](int64_t /*task*/) {
      expect_each_task_once(100);
      const auto own = std::this_thread::get_id();
      parallel_for(100, [&](int64_t /*inner*/) { EXPECT_EQ(std::this_thread::get_id(), own); });
    });
  });
}

TEST(Threads, TheErrorOfTheLowestTaskIsTheOneThrown) {
  with_threads(2, [] {
    std::atomic<bool> later_has_failed = false;
    const auto task = [&](int64_t number) {
      while (number == 3 && !later_has_failed) std::this_thread::yield();
      if (number == 63) later_has_failed = true;
      if (number % 5 == 3) fail("task {} failed", number);
    };
    EXPECT_TRUE(fails_with([&] { parallel_for(100, task); }, {"task 3 failed"}));
    expect_each_task_once(100);
  });
}

TEST(Threads, ALoopRunsInADestructorAfterThePoolHasEnded) {
  struct Late {
    ~Late() { expect_each_task_once(100); }
  };
  with_threads(2, [] {
    thread_local const Late late;
    expect_each_task_once(100);
  });
}

TEST(Threads, AreByDefaultThoseOfTheAffinityMask) {
  if (std::getenv("OMP_NUM_THREADS") != nullptr) GTEST_SKIP() << "OMP_NUM_THREADS decides";
  std::jthread([] {
    cpu_set_t one_core{};
    CPU_SET(sched_getcpu(), &one_core);
    ASSERT_EQ(sched_setaffinity(0, sizeof one_core, &one_core), 0);
    EXPECT_EQ(num_threads(), 1);
  }).join();
}

TEST(Threads, AreByDefaultThoseOfOmpNumThreads) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");  // A new process, which has not read it yet.
  EXPECT_EXIT((setenv("OMP_NUM_THREADS", "37,2", 1), _exit(num_threads())),
              ::testing::ExitedWithCode(37), "");
}

TEST(Threads, AreByDefaultWithinTheQuotaOfTheCgroup) {
  const detail::TemporaryFolder cgroup;
  const auto with = [&](const char* file, const char* text) {
    detail::write_file_atomically(cgroup.path() / file, text);
    return detail::cores_in_quota(cgroup.path());
  };
  EXPECT_EQ(with("cpu.max", "250000 100000\n"), 3);
  EXPECT_EQ(with("cpu.max", "max 100000\n"), std::nullopt);
  std::filesystem::remove(cgroup.path() / "cpu.max");
  std::filesystem::create_directory(cgroup.path() / "cpu");
  with("cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(with("cpu/cpu.cfs_quota_us", "-1\n"), std::nullopt);
  EXPECT_EQ(with("cpu/cpu.cfs_quota_us", "50000\n"), 1);
}

}  // namespace
}  // namespace edgefuse::testing
