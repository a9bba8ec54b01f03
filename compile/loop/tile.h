#pragma once

#include <variant>

#include <edgefuse/compile/analysis/tile_limits.h>
#include <edgefuse/compile/loop/loop_ir.h>

// A tile kernel takes a few rows at a time through several phases, some of which are matmuls. What
// one phase hands to another is held: in a GPU's registers, or in a CPU's cache.
namespace edgefuse::detail::loop {

/// result = rows · weight + bias.
struct Dot {
  Value result = -1, rows = -1, weight = -1, bias = -1;
  bool transposed = false;  ///< Whether the weight is [outputs, inputs].
  int64_t inputs = 0, outputs = 0;
};

/// result[block] = leftᵀ · right, over all rows that the block takes.
struct PartialDot {
  Value result = -1, left = -1, right = -1;
  int64_t left_width = 0, right_width = 0;
  int64_t parts = 0;  ///< Those beyond the blocks are zeros.
};

/// See ir::kRunSums.
struct RunSums {
  Value result = -1, rows = -1, starts = -1;
  int64_t width = 0;
};

/// A body has one group, and no sweep.
using Phase = std::variant<Body, Dot, PartialDot, RunSums>;

/// A phase's use of a buffer.
struct Access {
  Value buffer = -1;
  /// If it takes just the tile's own rows, whole and in order: their width. Else 0.
  int64_t width = 0;
};

std::vector<Access> reads_of(const Phase& phase);
std::vector<Access> writes_of(const Phase& phase);

struct Tile {
  struct Held {
    int64_t width = 0;
    DType dtype = DType::Float32;  ///< A 16-bit one is held as a float, but rounded.
  };

  Size rows;
  Precision precision = Precision::Fp32;
  std::vector<Phase> phases;
  /// The results of its phases that have a row for each of its own.
  std::map<Value, Held> held;
  int64_t blocks = 0;
  int64_t resident_blocks = 1;  ///< On each multiprocessor.

  TileColumns columns(int64_t width) const { return {width, precision}; }
  /// The buffers that it takes from memory, in the order of first use.
  std::vector<Value> reads() const;
  /// A body with no instructions, but with its rows, widest row and largest index.
  Body outline() const;
  /// Drops the work that none of these results needs.
  void keep_only(std::set<Value> results);

  // On a GPU.
  /// For the operands of the largest partial dot. The weights follow those.
  int64_t staging_bytes() const;
  int64_t shared_bytes() const;
  /// An estimate of the most that a thread needs at once.
  int64_t registers() const;
};

/// The kernel of these phases, unless one needs other rows of another's result than its own, or
/// the target has no room for them all. Each must come after those that it reads from.
std::optional<Tile> make_tile(const Dataflow& flow, std::vector<Phase> phases, const Size& rows,
                              const Target& target);

}  // namespace edgefuse::detail::loop
