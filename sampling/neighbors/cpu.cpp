#include <algorithm>
#include <numeric>
#include <utility>

#include <edgefuse/core/cpu/parallel.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/sampling/neighbors/steps.h>

namespace edgefuse::detail::neighbors {
namespace {

constexpr int64_t kLeastForThreads = 8192;

struct Cpu {
  template <class Body>
  static void for_each(const Range& range, const Body& body) {
    // A GPU would launch too few threads.
    if (range.most < std::max<int64_t>(range.size(), 1))
      fail("internal error: a sample has {} rows, and room for {}", range.size(), range.most);
    const int64_t first = range.first();
    parallel_for(range.size(), range.size() > kLeastForThreads,
                 [&](int64_t i) { body(first + i); });
  }

  // On one thread: locked instructions would make each cache miss wait for the last.
  template <class Body>
  static void for_each_atomic(const Range& range, const Body& body) {
    for (int64_t i = range.first(), end = i + range.size(); i < end; ++i) body(i);
  }

  static void lower(int32_t* place, int32_t value) { *place = std::min(*place, value); }
  static int32_t exchange(int32_t* place, int32_t value) { return std::exchange(*place, value); }

  template <class Amount>
  static void rank(const Range& range, const Amount& amount, int32_t* ranks) {
    const int64_t first = range.first();
    ranks[0] = 0;
    for_each(range, [&](int64_t i) { ranks[i - first + 1] = amount(i); });
    std::partial_sum(ranks, ranks + range.size() + 1, ranks);
  }
};

}  // namespace

void run_on_the_cpu(const Job& job) { run<Cpu>(job); }

}  // namespace edgefuse::detail::neighbors
