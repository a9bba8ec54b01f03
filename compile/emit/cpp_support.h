// What generated C++ kernels share. Their source embeds this text after scalar_math.h, so it
// includes nothing.
#ifndef EDGEFUSE_CPP_SUPPORT_H
#define EDGEFUSE_CPP_SUPPORT_H

#if __has_builtin(__builtin_shufflevector)
#define EF_SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define EF_SHUFFLE(a, b, ...) __builtin_shuffle(a, b, decltype((a) < (b)){__VA_ARGS__})
#endif

namespace edgefuse::math {

/// Sums each of kGroups runs of eight numbers. Eight runs share their shuffles, and so take little
/// longer than one.
template <int kGroups, class T>
inline __attribute__((always_inline)) void sum_lanes(T* totals, const T* lanes) {
  typedef T Lanes __attribute__((vector_size(8 * sizeof(T))));  // NOLINT(modernize-use-using)
  constexpr int kNow = kGroups < 8 ? kGroups : 8;
  Lanes runs[8] = {};
#pragma GCC unroll 8
  for (int i = 0; i < kNow; ++i) __builtin_memcpy(&runs[i], lanes + 8L * i, sizeof(Lanes));
#pragma GCC unroll 2
  for (int left = 4; left > 1; left /= 2) {
#pragma GCC unroll 4
    for (long i = 0; i < left; ++i) {
      runs[i] = EF_SHUFFLE(runs[2 * i], runs[2 * i + 1], 0, 2, 8, 10, 4, 6, 12, 14) +
                EF_SHUFFLE(runs[2 * i], runs[2 * i + 1], 1, 3, 9, 11, 5, 7, 13, 15);
    }
  }
  const Lanes sums = EF_SHUFFLE(runs[0], runs[1], 0, 1, 2, 3, 8, 9, 10, 11) +
                     EF_SHUFFLE(runs[0], runs[1], 4, 5, 6, 7, 12, 13, 14, 15);
  __builtin_memcpy(totals, &sums, kNow * sizeof(T));
  if constexpr (kGroups > 8) sum_lanes<kGroups - 8>(totals + 8, lanes + 64);
}

}  // namespace edgefuse::math

#endif
