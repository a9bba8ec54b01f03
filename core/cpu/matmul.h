#pragma once

#include <cstdint>

namespace edgefuse::detail {

struct GroupedArgs;
struct MatmulArgs;

/// Multiplies on all threads, with the same bits whatever their number.
void cpu_matmul(const MatmulArgs& args);
void cpu_grouped_matmul(const GroupedArgs& args);
void cpu_grouped_outer(const GroupedArgs& args);

/// One thread's product: out [m, n] = a [m, k] times b [k, n]. A stride is the distance between
/// stored rows, which are the operand's columns if it is transposed.
template <class T>
struct Tile {
  int64_t m, n, k;
  const T* a;
  int64_t a_stride;
  bool transpose_a;
  const T* b;
  int64_t b_stride;
  bool transpose_b;
  T* out;
  int64_t out_stride;
};

// Eigen is three times slower without AVX2, so matmul_tile.cpp is built once for each of these.
void multiply_baseline(const Tile<double>& tile);
void multiply_baseline(const Tile<float>& tile);
void multiply_avx2(const Tile<float>& tile);
void multiply_avx512(const Tile<float>& tile);

}  // namespace edgefuse::detail
