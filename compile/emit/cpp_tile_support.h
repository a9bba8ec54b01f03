// What generated C++ tile kernels share. Their source embeds this text after scalar_math.h, so it
// includes nothing.
#ifndef EDGEFUSE_CPP_TILE_SUPPORT_H
#define EDGEFUSE_CPP_TILE_SUPPORT_H

namespace edgefuse::math {

#if defined(__AVX512F__)
constexpr long kVectorFloats = 16, kPanelColumns = 64;
#elif defined(__AVX__)
constexpr long kVectorFloats = 8, kPanelColumns = 16;
#else
constexpr long kVectorFloats = 4, kPanelColumns = 8;
#endif
constexpr long kRowsAtOnce = 6;
constexpr long kMostTerms = 512;

typedef float Vector
    __attribute__((vector_size(4 * kVectorFloats)));  // NOLINT(modernize-use-using)

// Kernels are built with no contraction, so this one is spelled out.
inline __attribute__((always_inline)) Vector add_product(Vector sum, Vector x, Vector y) {
#if defined(__FMA__)
  asm("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(x), "v"(y));
  return sum;
#else
  return sum + x * y;
#endif
}

/// c [rows, kColumns] = a · b, plus `start`: null, one row for all, or c itself. Element (i, k) of
/// a lies at i * kRowStride + k * kTermStride.
template <long kColumns, long kRowStride, long kTermStride>
struct Product {
  void run(long rows) const {
    constexpr long kRest = kColumns % kPanelColumns;
    for (long column = 0; column < kColumns - kRest; column += kPanelColumns)
      columns<kPanelColumns>(rows, column);
    if constexpr (kRest > 0) columns<kRest>(rows, kColumns - kRest);
  }

  // They are copied first: in b, rows a power of two apart compete for a few sets of the cache.
  template <long kWidth>
  __attribute__((noinline)) void columns(long rows, long column) const {
    constexpr long kVectors = (kWidth + kVectorFloats - 1) / kVectorFloats;
    const Product own = *this;
    Vector panel[kMostTerms][kVectors];
    for (long k = 0; k < own.terms; ++k) {
      panel[k][kVectors - 1] = Vector{};
      __builtin_memcpy(panel[k], own.b + k * kColumns + column, 4 * kWidth);
    }
    long row = 0;
    for (; row + kRowsAtOnce <= rows; row += kRowsAtOnce)
      own.template block<kRowsAtOnce, kWidth>(row, column, panel);
    for (; row + 2 <= rows; row += 2) own.template block<2, kWidth>(row, column, panel);
    if (row < rows) own.template block<1, kWidth>(row, column, panel);
  }

  // A block of the result stays in registers for all its terms.
  template <long kRows, long kWidth, long kVectors>
  inline __attribute__((always_inline)) void block(long row, long column,
                                                   const Vector (*panel)[kVectors]) const {
    Vector sums[kRows * kVectors] = {};
    const float* left = a + row * kRowStride;
#pragma GCC unroll 2
    for (long k = 0; k < terms; ++k, left += kTermStride) {
#pragma GCC unroll 24
      for (long i = 0; i < kRows * kVectors; ++i)
        sums[i] = add_product(sums[i], left[i / kVectors * kRowStride] - Vector{},
                              panel[k][i % kVectors]);
    }
#pragma GCC unroll 24
    for (long i = 0; i < kRows * kVectors; ++i) {
      const long first = i % kVectors * kVectorFloats,
                 bytes = 4 * (kWidth - first < kVectorFloats ? kWidth - first : kVectorFloats);
      float* const out = c + (row + i / kVectors) * kColumns + column + first;
      Vector total = {};
      if (start != nullptr)
        __builtin_memcpy(&total, start == c ? out : start + column + first, bytes);
      total += sums[i];
      __builtin_memcpy(out, &total, bytes);
    }
  }

  float* c;
  const float *a, *b, *start;
  long terms;
};

/// Gives `value` to the rows of a partial result that are this block's.
template <class T>
void start_parts(T* parts, long width, T value, long block, long blocks, long count) {
  for (long part = block; part < count; part += blocks) {
    for (long i = 0; i < width; ++i) parts[part * width + i] = value;
  }
}

}  // namespace edgefuse::math

#endif
