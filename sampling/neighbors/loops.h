#pragma once

#include <edgefuse/core/kernels/scalar_math.h>
#include <edgefuse/sampling/neighbors/job.h>

#ifdef __CUDACC__
#define EF_LAMBDA [=] __device__
#else
#define EF_LAMBDA [=]
#endif

// Neighbour sampling is flat loops whose bounds stay in device memory. Both devices run them, and
// so give the same batches. A device is a type with
//   for_each(range, body), which calls body(i) in any order;
//   for_each_atomic(range, body), the same for a body that calls lower() or exchange(); and
//   rank(range, amount, ranks), which stores the sums of amount(i) before each i, and their total.
// A body may use only copies: the job itself lies on the host.
namespace edgefuse::detail::neighbors {

/// The numbers from *begin, or 0, to *end. There are at most `most`; or without an end, so many.
struct Range {
  EF_INLINE int64_t first() const { return begin != nullptr ? *begin : 0; }
  EF_INLINE int64_t size() const { return end != nullptr ? *end - first() : most; }

  const int64_t* begin = nullptr;
  const int64_t* end = nullptr;
  int64_t most = 1;
};

/// What a level has, and the one before it has not.
inline Range new_at(const Count* counts, int level, const int64_t* most) {
  return {level > 0 ? &counts[level - 1].value : nullptr, &counts[level].value, most[level]};
}

inline Range all_up_to(const Count* counts, int level, int64_t most) {
  return {nullptr, &counts[level].value, most};
}

/// Gives a level no more than the one before it has.
template <class Device>
void add_nothing(Count* counts, int level) {
  Device::for_each(
      {}, EF_LAMBDA(int64_t) { counts[level].value = level > 0 ? counts[level - 1].value : 0; });
}

}  // namespace edgefuse::detail::neighbors
