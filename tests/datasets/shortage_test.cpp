// Memory that runs out on OpenMP's threads must reach the caller, and not end the process.

// A sanitizer has an allocator of its own.
#ifndef EDGEFUSE_SANITIZED

#include <atomic>

#include <fmt/format.h>
#include <omp.h>

#include "datasets/tables.h"

namespace {

std::atomic<bool> threads_are_refused = false;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" void* __libc_malloc(size_t bytes);

extern "C" void* malloc(size_t bytes) noexcept {
  return threads_are_refused && omp_in_parallel() != 0 ? nullptr : __libc_malloc(bytes);
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

namespace edgefuse::testing {
namespace {

class ShortageOnThreads : public Tables {
 protected:
  ShortageOnThreads() { set_num_threads(2); }
  ~ShortageOnThreads() override { set_num_threads(threads_before_); }

  static void expect_a_throw_and_then_success(const std::function<void()>& work) {
    threads_are_refused = true;
    EXPECT_THROW(work(), std::bad_alloc);
    threads_are_refused = false;
    EXPECT_NO_THROW(work());
  }

 private:
  int threads_before_ = num_threads();
};

TEST_F(ShortageOnThreads, WhileNumbersAreRead) {
  std::string nodes = "id;price\n";
  for (int id = 0; id <= 100'000; ++id) nodes += fmt::format("n{};0,1234567890123456\n", id);
  expect_a_throw_and_then_success([&] { load(nodes, "source;target\nn0;n1\n"); });
}

TEST_F(ShortageOnThreads, WhileEndpointsAreLookedUp) {
  expect_a_throw_and_then_success(
      [&] { load("id,f\n1000000000000000,1\n2,2\n", "source,target\n1000000000000000.0,2\n"); });
}

}  // namespace
}  // namespace edgefuse::testing

#endif
