// Memory that runs out on a worker thread must reach the caller, and not end the process.

// A sanitizer has an allocator of its own.
#ifndef EDGEFUSE_SANITIZED

#include <atomic>

#include <fmt/format.h>

#include "datasets/tables.h"

namespace {

std::atomic<bool> workers_are_refused = false, one_was_refused = false;
thread_local bool is_the_caller = false;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" void* __libc_malloc(size_t bytes);

extern "C" void* malloc(size_t bytes) noexcept {
  if (!workers_are_refused || is_the_caller) return __libc_malloc(bytes);
  one_was_refused = true;
  return nullptr;
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

namespace edgefuse::testing {
namespace {

class ShortageOnThreads : public Tables {
 protected:
  ShortageOnThreads() { set_num_threads(2); }
  ~ShortageOnThreads() override { set_num_threads(threads_before_); }

  static void expect_a_throw_and_then_success(const std::function<void()>& work) {
    is_the_caller = workers_are_refused = true;
    one_was_refused = false;
    bool has_thrown = false;
    // On a busy machine, the caller may do all of the work before a worker comes.
    for (int attempt = 0; attempt < 100 && !one_was_refused; ++attempt) {
      try {
        work();
      } catch (const std::bad_alloc&) {
        has_thrown = true;
      }
    }
    workers_are_refused = false;
    EXPECT_TRUE(has_thrown);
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
  std::string edges = "source,target\n";
  for (int edge = 0; edge < 50'000; ++edge) edges += "1000000000000000.0,2\n";
  expect_a_throw_and_then_success([&] { load("id,f\n1000000000000000,1\n2,2\n", edges); });
}

}  // namespace
}  // namespace edgefuse::testing

#endif
