#pragma once

#include <edgefuse/compile/ir/dataflow.h>
#include <edgefuse/compile/jit/target.h>

// What a tile kernel has room for. On a GPU, each warpgroup keeps a tile of rows in its registers,
// and the weights lie in shared memory.
namespace edgefuse::detail {

/// The rows of a warpgroup's tile, and of the two in a block.
inline constexpr int64_t kTileRows = 64, kBlockTileRows = 128;
/// The most rows that a tile kernel sums as one run: those of a warp.
inline constexpr int64_t kRowsOfARun = 16;
/// Of a thread's 255, those that are not needed for addresses and single numbers.
inline constexpr int64_t kTileRegisters = 208;

/// How four lanes share the channels of a row, padded to the sizes of a tensor core.
struct TileColumns {
  TileColumns(int64_t width, Precision precision);

  int64_t registers() const { return padded / 2; }  ///< A thread has a quarter of two rows.

  int64_t vector;  ///< Adjacent channels in one load.
  int64_t padded;
};

/// A thread's part of a partial dot's result, which it keeps in registers: see PartialDot in
/// cuda_tile_support.cuh.
struct PartialDotShare {
  PartialDotShare(const TileColumns& left, const TileColumns& right);

  /// In fp32 there is a second sum, outside the tensor cores.
  int64_t registers(Precision precision) const {
    return slabs * count * (precision == Precision::Fp32 ? 2 : 1);
  }

  int64_t slabs, count;
};

/// The shared memory for a dot's weight, and for a block's rows of a partial dot's operand.
int64_t weight_bytes(const TileColumns& in, const TileColumns& out, Precision precision);
int64_t staged_bytes(const TileColumns& operand, Precision precision);
/// What a tile kernel may use of it in all.
int64_t tile_shared_bytes(const Target& target);

/// Whether only a tile kernel can compute it.
inline bool needs_a_tile(const Node& node) {
  return node.is(ir::kDot) || node.is(ir::kPartialDot) || node.is(ir::kRunSums);
}

/// Whether it is a matmul that a tile kernel computes as fast as the library, even alone. That
/// depends on no neighbour, so a matmul that is computed twice rounds the same way twice.
bool suits_a_tile(const Dataflow& flow, const Node& node, const Target& target,
                  bool shares_a_launch = false);
/// The same by its sizes, for float32 matrices. The first operand is [rows, width].
bool suits_a_tile(const Attributes& flags, int64_t rows, int64_t width, int64_t outputs,
                  const Target& target);

/// How many blocks a tile kernel over these rows has. Each takes tile after tile.
int64_t tile_blocks(const Size& rows, const Target& target);

}  // namespace edgefuse::detail
