#include <cstdio>
#include <cstdlib>
#include <thread>

#include <sys/wait.h>
#include <unistd.h>

#include <edgefuse/compile/compile.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/random.h>

#include "support/checks.h"

namespace edgefuse::testing {
namespace {

/// Whether `check` holds in a forked child, which then also exits in the ordinary way.
bool holds_in_a_child(const std::function<bool()>& check) {
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    alarm(300);  // Ends a hang.
#ifdef EDGEFUSE_SANITIZED
    _exit(check() ? 0 : 1);  // The parent's threads would count as leaks.
#else
    std::exit(check() ? 0 : 1);
#endif
  }
  int status = -1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

TEST(ThreadsAndFork, AChildRunsEagerOpsAndCompiledFunctions) {
  set_num_threads(3);
  const auto layer = [](const Tensor& x) { return tanh(matmul(x, x) / 600) + x; };
  const auto other = [](const Tensor& x) { return sin(x).sum(1); };
  const Tensor x = randn({600, 600});
  const Tensor expected = layer(x);
  auto compiled = compile(layer);
  const Tensor expected_of_compiled = compiled(x).clone();
  const auto repeats = [&] {
    return identical(layer(x), expected) && identical(compiled(x), expected_of_compiled);
  };

  EXPECT_TRUE(holds_in_a_child([&] {
    return repeats() && agree(compile(other)(x), other(x)) && holds_in_a_child(repeats);
  }));
  EXPECT_TRUE(holds_in_a_child([] { return true; }));
  std::jthread([&] {
    set_num_threads(2);
    EXPECT_TRUE(repeats() && holds_in_a_child(repeats));
  }).join();
  EXPECT_TRUE(repeats());
}

}  // namespace
}  // namespace edgefuse::testing
