// Built once for each instruction set. The build names the function, and renames Eigen's namespace
// so that the linker cannot merge code for one set into another.

#include <Eigen/Core>

#include <edgefuse/core/cpu/matmul.h>

namespace edgefuse::detail {
namespace {

template <int kLayoutA, int kLayoutB, class T>
void multiply_as(const Tile<T>& tile) {
  using Eigen::Dynamic;
  using Stride = Eigen::OuterStride<>;
  const Eigen::Map<const Eigen::Matrix<T, Dynamic, Dynamic, kLayoutA>, 0, Stride> a(
      tile.a, tile.m, tile.k, Stride(tile.a_stride));
  const Eigen::Map<const Eigen::Matrix<T, Dynamic, Dynamic, kLayoutB>, 0, Stride> b(
      tile.b, tile.k, tile.n, Stride(tile.b_stride));
  Eigen::Map<Eigen::Matrix<T, Dynamic, Dynamic, Eigen::RowMajor>, 0, Stride> out(
      tile.out, tile.m, tile.n, Stride(tile.out_stride));
  out.noalias() = a * b;
}

template <class T>
void multiply(const Tile<T>& tile) {
  using Eigen::ColMajor;
  using Eigen::RowMajor;
  if (tile.transpose_a) {
    tile.transpose_b ? multiply_as<ColMajor, ColMajor>(tile)
                     : multiply_as<ColMajor, RowMajor>(tile);
  } else {
    tile.transpose_b ? multiply_as<RowMajor, ColMajor>(tile)
                     : multiply_as<RowMajor, RowMajor>(tile);
  }
}

}  // namespace

void EDGEFUSE_MULTIPLY(const Tile<float>& tile) { multiply(tile); }

#ifdef EDGEFUSE_BASELINE
// Doubles serve gradient checks, where speed matters less than the time to build.
void multiply_baseline(const Tile<double>& tile) { multiply(tile); }
#endif

}  // namespace edgefuse::detail
