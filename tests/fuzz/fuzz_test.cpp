// Random programs, compiled at every level, against float64 eager. For a long run, or one seed:
//
//   EDGEFUSE_FUZZ_SEED=0 EDGEFUSE_FUZZ_COUNT=2000 fuzz_tests --gtest_filter='Fuzz.*/cpu'
//
// The other instances are /shim and /cuda.

#include <chrono>
#include <csignal>
#include <string>

#include <fmt/format.h>
#include <unistd.h>

#include <edgefuse/core/environment.h>

#include "compile/backends.h"
#include "fuzz/generate.h"
#include "fuzz/judge.h"
#include "fuzz/shrink.h"

namespace edgefuse::fuzz {
namespace {

constexpr int kHighestLevel = 3;
constexpr int64_t kMostFailures = 5;

// A kernel that crashes takes the process with it. While this lives, a crash prints `text` first.
class LastWords {
 public:
  explicit LastWords(std::string text) {
    words = std::move(text);
    for (const int signal : kCrashes) std::signal(signal, say);
  }
  ~LastWords() {
    for (const int signal : kCrashes) std::signal(signal, SIG_DFL);
  }
  LastWords(const LastWords&) = delete;
  LastWords& operator=(const LastWords&) = delete;

 private:
  static void say(int signal) {
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, words.data(), words.size());
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }

  static constexpr int kCrashes[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT};
  static inline std::string words;
};

struct Tally {
  int64_t programs = 0;
  int64_t failed = 0;
  int64_t float32 = 0;
  int64_t ill_conditioned = 0;
  int64_t dynamic = 0;
  int64_t recompiled = 0;
  int64_t pruned = 0;
  int64_t sparse = 0;
  int64_t tiled = 0;
  int64_t summed_runs = 0;
};

uint64_t setting(const char* name, uint64_t otherwise) {
  const auto text = detail::environment(name);
  return text ? std::stoull(*text) : otherwise;
}

void check(const Program& program, uint64_t seed, int lowest_level, Device device, Tally& tally) {
  ++tally.programs;
  tally.float32 += program.dtype == DType::Float32;
  tally.ill_conditioned += fair_dtype(program) != program.dtype;
  tally.dynamic += program.passing == Passing::Dynamic;

  for (int level = lowest_level; level <= kHighestLevel; ++level) {
    const std::string title = fmt::format("seed {} at opt_level {}", seed, level);
    const auto verdict_on = [&](const Program& candidate) {
      const LastWords last_words(fmt::format("{} crashed:\n{}", title, to_string(candidate)));
      return judge(candidate, level, device);
    };
    const Verdict verdict = verdict_on(program);
    tally.recompiled += level == kHighestLevel && verdict.compilations > 1;
    tally.pruned += level == kHighestLevel && verdict.pruned;
    tally.sparse += level == kHighestLevel && verdict.sparse_features;
    tally.tiled += verdict.tiled;
    tally.summed_runs += verdict.sums_runs;
    if (!verdict.fault) continue;

    const Program small =
        shrink(program, [&](const Program& next) { return verdict_on(next).fault.has_value(); });
    ADD_FAILURE() << fmt::format("{}: {}\nShrunk from {} ops to:\n{}{}", title, *verdict.fault,
                                 program.op_count(), to_string(small),
                                 verdict_on(small).fault.value_or("which fails only at times"));
    ++tally.failed;
    return;
  }
}

Tally fuzz(const std::function<Program(uint64_t)>& generate, uint64_t usual_count, int lowest_level,
           Device device) {
  const uint64_t first = setting("EDGEFUSE_FUZZ_SEED", 0);
  const uint64_t count = setting("EDGEFUSE_FUZZ_COUNT", usual_count);
  const auto start = std::chrono::steady_clock::now();
  Tally tally;
  for (uint64_t seed = first; seed < first + count && tally.failed < kMostFailures; ++seed) {
    check(generate(seed), seed, lowest_level, device, tally);
  }
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  fmt::print("{} programs from seed {} in {:.1f} s: {} failed\n", tally.programs, first,
             elapsed.count(), tally.failed);
  fmt::print("{} of {} in float32 were ill-conditioned, and ran in float64 instead\n",
             tally.ill_conditioned, tally.float32);
  fmt::print("{} were dynamic; {} compiled more than once\n", tally.dynamic, tally.recompiled);
  fmt::print(
      "{} were pruned; {} had sparse features; {} had tile kernels, and {} began sums in them\n",
      tally.pruned, tally.sparse, tally.tiled, tally.summed_runs);
  return tally;
}

EDGEFUSE_BACKEND_SUITE(Fuzz);

TEST_P(Fuzz, RandomProgramsAgreeAtEveryLevel) {
  EXPECT_EQ(fuzz(random_program, GetParam() == "cpu" ? 12 : 5, 0, device()).failed, 0);
}

TEST_P(Fuzz, EdgeMlpsAgree) {
  // A GPU needs more rows than the shim before it takes a weight's gradient from the library.
  const auto generate = [&](uint64_t seed) {
    return random_edge_mlp(seed, GetParam() == "cuda" ? 20 : 1);
  };
  const Tally tally = fuzz(generate, GetParam() == "shim" ? 2 : 4, kHighestLevel, device());
  EXPECT_TRUE(tally.tiled > 0 || tally.programs == 1);
}

TEST_P(Fuzz, PrunedAndSparseClassifiersAgree) {
  const Tally tally =
      fuzz(random_classifier, GetParam() == "cpu" ? 16 : 8, kHighestLevel, device());
  if (tally.programs == 1) return;  // One seed, chosen to repeat a fault.
  EXPECT_GT(tally.pruned, 0);
  EXPECT_GT(tally.sparse, 0);
}

}  // namespace
}  // namespace edgefuse::fuzz
