// What generated CUDA tile kernels share. Their source embeds this text after cuda_mma_support.cuh.
//
// A warp has 16 rows. Lane 4 g + t holds rows g and g + 8, and of each the t-th quarter of the
// channels. That is how a tensor core gives its result, and also how it takes its left operand,
// except for the order of the channels. So the weights are permuted instead, once, and a row passes
// from one matmul to the next in the same registers.
#ifndef EDGEFUSE_CUDA_TILE_SUPPORT_CUH
#define EDGEFUSE_CUDA_TILE_SUPPORT_CUH

namespace edgefuse::math {

/// SplitTf32 writes each float as a sum of two tf32, and leaves out only the product of the two
/// small parts. It is about as accurate as fp32.
enum class Format { SplitTf32, Tf32, Bf16 };

/// An infinity stays out of the small terms of a split product, where it would meet zeros.
enum class Part { High, FiniteHigh, Low };

__device__ __forceinline__ U32 tf32_part(float value, Part part) {
  if (part == Part::High) return to_tf32(value);
  const float finite = abs(value) < 0x1.ffcp127f ? value : 0;
  return to_tf32(part == Part::Low ? finite - float_from_bits(to_tf32(finite)) : finite);
}

template <class T, int kCount>
struct alignas(sizeof(T) * kCount) Adjacent {
  T values[kCount];
};

/// A lane's quarter of a row, which is padded to a multiple of 16 channels.
template <class Int, int kWidthOfRows, int kVectorOfLanes>
struct Columns
    : Lanes<Int, 4, kVectorOfLanes, (kWidthOfRows + 15) / 16 * 4 / kVectorOfLanes, kWidthOfRows> {
  static constexpr int kWidth = kWidthOfRows, kVector = kVectorOfLanes;
  static constexpr int kSixteens = (kWidth + 15) / 16, kCount = 4 * kSixteens;

  __device__ Columns() : Columns::Lanes(0) { this->first = lane_anew() % 4 * kVector; }
  /// Of the i-th value in the quarter t. It may lie in the padding.
  __device__ static int channel_of(int t, int i) {
    return (i / kVector * 4 + t) * kVector + i % kVector;
  }
};

/// The rows that a warpgroup has at present. Tiles are dealt to the blocks first.
template <class Int>
struct Tile {
  static constexpr int kRows = 64, kWarpRows = 16;

  __device__ Tile(Int count, Int block, Int blocks)
      : rows(count),
        step(blocks * kRows),
        start(block * kRows),
        first(start + warpgroup() * step) {}

  __device__ void advance() { start += kGroups * step, first += kGroups * step; }
  __device__ bool exists() const { return first < rows; }
  __device__ bool block_has_rows() const { return start < rows; }
  __device__ Int warp_first() const {
    return first + Int(threadIdx.x % kGroupThreads / 32 * kWarpRows);
  }
  __device__ Int place(int r) const { return warp_first() + 8 * r + Int(threadIdx.x % 32 / 4); }
  __device__ bool has(int r) const { return place(r) < rows; }
  /// Past the end it repeats the last.
  __device__ Int row(int r) const { return has(r) ? place(r) : rows - 1; }

  template <class Cols, class Stored>
  __device__ void load(float (&to)[2][Cols::kCount], const Stored* from) const {
    const Cols lanes;
#pragma unroll
    for (int r = 0; r < 2; ++r) lanes.load(to[r], from + row(r) * Cols::kWidth);
  }

  template <class Cols, class Stored>
  __device__ void store(Stored* to, const float (&from)[2][Cols::kCount]) const {
    const Cols lanes;
#pragma unroll
    for (int r = 0; r < 2; ++r) {
      if (has(r)) lanes.store(to + row(r) * Cols::kWidth, from[r]);
    }
  }

  /// Into the L2 cache: the rows that the warp will have so many tiles from now.
  template <int kWidth, class Stored>
  __device__ void prefetch(const Stored* data, int tiles) const {
    const Int begin = warp_first() + tiles * kGroups * step;
    if (begin < rows)
      prefetch_bytes(data + begin * kWidth,
                     minimum<Int>(rows - begin, kWarpRows) * kWidth * sizeof(Stored));
  }

  Int rows, step;
  Int start, first;  // Of the block's first warpgroup, and of this one.
};

template <class Cols, class Stored>
__device__ __forceinline__ void add_bias(float (&result)[2][Cols::kCount], const Stored* bias) {
  float row[Cols::kCount];
  Cols().load(row, bias);
#pragma unroll
  for (int i = 0; i < Cols::kCount; ++i) result[0][i] += row[i], result[1][i] += row[i];
}

template <int kCount>
__device__ __forceinline__ void round_to_bf16(float (&values)[2][kCount]) {
#pragma unroll
  for (int i = 0; i < kCount; i += 2) {
#pragma unroll
    for (int r = 0; r < 2; ++r) {
      const U32 pair = to_bf16_pair(values[r][i], values[r][i + 1]);
      values[r][i] = float_from_bits(pair << 16);
      values[r][i + 1] = float_from_bits(pair & 0xffff0000U);
    }
  }
}

/// Sums each run of the warp's rows, and stores that in the place of its first. Each step doubles
/// the rows that a lane has summed, and is left out if no run is so long.
template <class Cols, class Stored, class Int>
__device__ __forceinline__ void store_run_sums(Stored* to, const float (&rows)[2][Cols::kCount],
                                               const bool (&starts)[2], const Tile<Int>& tile) {
  const int lane = threadIdx.x % 32;
  bool is_first[2];
  int followers[2];  // The rows after it in its run, among the eight of its half.
  U32 firsts[2];
#pragma unroll
  for (int r = 0; r < 2; ++r) {
    is_first[r] = !tile.has(r) || starts[r];
    firsts[r] = __ballot_sync(~0U, is_first[r]);
    followers[r] = __ffs(U32((U64(1) << 32 | firsts[r]) >> (lane / 4 * 4 + 4))) / 4;
  }
  const int longest = followers[0] > followers[1] ? followers[0] : followers[1];
  const bool takes_step[] = {__any_sync(~0U, longest >= 1) != 0, __any_sync(~0U, longest >= 2) != 0,
                             __any_sync(~0U, longest >= 4) != 0};
  const bool halves_join = (firsts[1] & 1) == 0;
  const Cols lanes;
#pragma unroll
  for (int first = 0; first < Cols::kCount; first += Cols::kVector) {
    float sums[2][Cols::kVector];
#pragma unroll
    for (int i = 0; i < 2 * Cols::kVector; ++i) sums[i % 2][i / 2] = rows[i % 2][first + i / 2];
#pragma unroll
    for (int step = 0; step < 3; ++step) {
      if (!takes_step[step]) break;
#pragma unroll
      for (int i = 0; i < 2 * Cols::kVector; ++i) {
        const float later = __shfl_sync(~0U, sums[i % 2][i / 2], (lane + (4 << step)) % 32, 32);
        if (followers[i % 2] >= 1 << step) sums[i % 2][i / 2] += later;
      }
    }
#pragma unroll
    for (int i = 0; halves_join && i < Cols::kVector; ++i) {
      const float rest = __shfl_sync(~0U, sums[1][i], lane % 4, 32);
      if (lane / 4 + followers[0] == 7) sums[0][i] += rest;
    }
#pragma unroll
    for (int r = 0; r < 2; ++r) {
      if (is_first[r] && tile.has(r) && lanes.has(first))
        Lanes<Int, 1, Cols::kVector, 1, Cols::kVector>(0).store(
            to + tile.row(r) * Cols::kWidth + lanes.channel(first), sums[r]);
    }
  }
}

/// A dot's weight in shared memory, with a row for each output. A split one's low parts follow.
template <Format kFormat, class In, class Out>
struct Weight {
  static constexpr bool kBf16 = kFormat == Format::Bf16, kSplits = kFormat == Format::SplitTf32;
  static constexpr int kInAWord = kBf16 ? 2 : 1, kUnits = In::kCount / kInAWord;

  /// Each warp takes squares of 16 inputs and 16 outputs.
  template <bool kTransposed, class Stored>
  __device__ void load(const Stored* weight) const {
    constexpr int kInputs = kTransposed ? (In::kVector < 4 ? In::kVector : 4) : 1;
    constexpr int kOutputs = kTransposed || Out::kVector == 1 ? 1 : 2;
    using Run = Adjacent<Stored, kInputs * kOutputs>;
    constexpr int kSquares = In::kSixteens * Out::kSixteens;
    const int g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
#pragma unroll
    for (int first = 0; first < kSquares; first += kWarps) {
      const int square = first + threadIdx.x / 32 % kWarps;
      if (square >= kSquares) break;
      const int in = square / Out::kSixteens, out = square % Out::kSixteens;
      float values[2][4];
#pragma unroll
      for (int e = 0; e < 2; e += kOutputs) {
#pragma unroll
        for (int d = 0; d < 4; d += kInputs) {
          const int k = In::channel_of(t, 4 * in + d),
                    n = Out::channel_of(g / 2, 4 * out + g % 2 * 2 + e);
          Run run = {};
          if (k < In::kWidth && n < Out::kWidth)
            run = *reinterpret_cast<const Run*>(
                weight + (kTransposed ? n * In::kWidth + k : k * Out::kWidth + n));
#pragma unroll
          for (int i = 0; i < kInputs * kOutputs; ++i)
            values[e + i % kOutputs][d + i % kInputs] = float(run.values[i]);
        }
      }
#pragma unroll
      for (int i = 0; i < 8; i += kInAWord) {
        const float* value = values[i / 4] + i % 4;
        const int row = 16 * out + i / 4 * 8 + g, unit = (4 * in + i % 4) / kInAWord;
        matrix.word(row, unit, t) = word(value, Part::High);
        if constexpr (kSplits) matrix.word(row, kUnits + unit, t) = word(value, Part::Low);
      }
    }
  }

  /// result = rows · weight. The whole warpgroup must call it.
  __device__ void multiply(float (&result)[2][Out::kCount],
                           const float (&rows)[2][In::kCount]) const {
    float sums[2 * Out::kCount];
    // A tensor core truncates its sums, so the small terms go first.
    if constexpr (kSplits) {
      pass(sums, rows, Part::Low, 0, false);
      pass(sums, rows, Part::FiniteHigh, kUnits, true);
    }
    pass(sums, rows, Part::High, 0, kSplits);
#pragma unroll
    for (int i = 0; i < 2 * Out::kCount; ++i)
      result[i / 2 % 2][i / 8 * 4 + i % 2 * 2 + i / 4 % 2] = sums[i];
  }

  // The operands of a few steps at a time take registers of their own.
  __device__ void pass(float (&sums)[2 * Out::kCount], const float (&rows)[2][In::kCount],
                       Part part, int first_unit, bool adds) const {
    constexpr int kSteps = kUnits / 2, kAtOnce = kSteps % 8 == 0 ? 8 : kSteps;
    const In lanes;
#pragma unroll
    for (int first = 0; first < kSteps; first += kAtOnce) {
      U32 left[kAtOnce][4];
#pragma unroll
      for (int k = 0; k < 4 * kAtOnce; ++k) {
        const int i = (2 * first + k / 2) * kInAWord, last = i + kInAWord - 1;
        const float values[] = {lanes.has(i) ? rows[k % 2][i] : 0,
                                lanes.has(last) ? rows[k % 2][last] : 0};
        left[k / 4][k % 4] = word(values, part);
      }
      begin_products(left);
#pragma unroll
      for (int step = 0; step < kAtOnce; ++step)
        math::multiply<kBf16>(sums, left[step], matrix.from(0, first_unit + 2 * (first + step)),
                              adds || first + step > 0);
      end_products();
      wait_for_products(sums);
    }
  }

  __device__ static U32 word(const float* values, Part part) {
    if constexpr (kBf16) return to_bf16_pair(values[0], values[1]);
    return tf32_part(values[0], part);
  }

  SharedMatrix<4 * Out::kCount> matrix;
};

/// A block's rows in shared memory, transposed. A split one's low parts follow.
template <Format kFormat, class Cols>
struct Staged {
  static constexpr int kUnitsAWarp = kFormat == Format::Bf16 ? 2 : 4, kUnits = kWarps * kUnitsAWarp;
  static constexpr int kStride = 4 * Cols::kCount + 1;  // An odd one spreads writes over all banks.
  static constexpr int kSize = (kFormat == Format::SplitTf32 ? 2 : 1) * kUnits * kStride;

  /// The channel that a row of the matrix has.
  __device__ static int channel_of(int row) {
    return Cols::channel_of(row % 8 / 2, row / 8 * 2 + row % 2);
  }

  template <class Int>
  __device__ void write(const float (&rows)[2][Cols::kCount], const Tile<Int>& tile) const {
    const int g = threadIdx.x % 32 / 4;
    const auto own =
        matrix.from(threadIdx.x % 4 * 2, threadIdx.x / 32 * kUnitsAWarp + g * kUnitsAWarp / 8);
#pragma unroll
    for (int i = 0; i < Cols::kCount; ++i) {
      const int row = i / 2 * 8 + i % 2;
      const float upper = tile.has(0) ? rows[0][i] : 0, lower = tile.has(1) ? rows[1][i] : 0;
      const auto write_part = [&](int unit, Part part) {
        reinterpret_cast<Adjacent<U32, 2>&>(own.word(row, unit, g % 2 * 2)) = {
            tf32_part(upper, part), tf32_part(lower, part)};
      };
      if constexpr (kFormat == Format::Bf16) own.word(row, 0, g % 4) = to_bf16_pair(upper, lower);
      if constexpr (kFormat != Format::Bf16) write_part(0, Part::High);
      if constexpr (kFormat == Format::SplitTf32) write_part(kUnits, Part::Low);
    }
  }

  SharedMatrix<kStride> matrix;
};

/// Sums leftᵀ · right over all of a block's rows. The result comes in slabs of 64 rows. Each
/// warpgroup has half of those, or else half of the columns.
template <Format kFormat, class Left, class Right>
struct PartialDot {
  using Lefts = Staged<kFormat, Left>;
  using Rights = Staged<kFormat, Right>;
  static constexpr bool kSplits = kFormat == Format::SplitTf32;
  static constexpr int kAllSlabs = (Left::kSixteens + 3) / 4;
  static constexpr bool kSharesSlabs = kAllSlabs % 2 == 0;
  static constexpr int kSlabs = kSharesSlabs ? kAllSlabs / 2 : kAllSlabs;
  static constexpr int kCount = kSharesSlabs ? 2 * Right::kCount : Right::kCount;
  using Sums = float[kSlabs][kCount];

  __device__ explicit PartialDot(Unit* shared) : lefts{shared}, rights{shared + Lefts::kSize} {}

  /// The whole block must call it. The tensor cores go on with it in the background.
  template <class Int>
  __device__ void add(const Tile<Int>& tile, const float (&left)[2][Left::kCount],
                      const float (&right)[2][Right::kCount]) {
    finish();
    __syncthreads();
    lefts.write(left, tile);
    rights.write(right, tile);
    publish_operands();
    begin_products(terms);
    if constexpr (kSplits) {
      pass(Lefts::kUnits, 0, false);
      pass(0, Rights::kUnits, true);
    }
    pass(0, 0, true);
    end_products();
  }

  // A tensor core truncates its sums, so in fp32 the long one is taken outside it.
  __device__ void finish() {
    wait_for_products(terms);
#pragma unroll
    for (int i = 0; kSplits && i < kSlabs * kCount; ++i)
      sums[i / kCount][i % kCount] += terms[i / kCount][i % kCount];
  }

  __device__ void pass(int left_unit, int right_unit, bool adds) {
#pragma unroll
    for (int unit = 0; unit < Lefts::kUnits; unit += 2) {
#pragma unroll
      for (int slab = 0; slab < kSlabs; ++slab) {
        multiply<kFormat == Format::Bf16>(
            terms[slab], lefts.matrix.from(first_row + 64 * slab, left_unit + unit),
            rights.matrix.from(first_column, right_unit + unit), adds || unit > 0);
      }
    }
  }

  /// Into parts[block]. Any parts beyond the blocks become zeros.
  __device__ void store(float* parts, int block, int blocks, int count) {
    finish();
    const Sums& totals = kSplits ? sums : terms;
    constexpr int kMost = kCount % 8 == 0 ? 4 : 2,
                  kVector = Right::kVector < kMost ? Right::kVector : kMost;
    const int row = first_row + threadIdx.x % kGroupThreads / 32 * 16 + threadIdx.x % 32 / 4;
    for (int part = block; part < count; part += blocks) {
#pragma unroll
      for (int r = 0; r < 2 * kSlabs; ++r) {
        const int m = Lefts::channel_of(row + r / 2 * 64 + r % 2 * 8);
#pragma unroll
        for (int first = 0; first < kCount / 2; first += kVector) {
          const int n = Right::channel_of(threadIdx.x % 4, first_column / 4 + first);
          Adjacent<float, kVector> run;
#pragma unroll
          for (int i = first; i < first + kVector; ++i)
            run.values[i - first] =
                part == block ? totals[r / 2][i / 2 * 4 + r % 2 * 2 + i % 2] : 0;
          if (m < Left::kWidth && n < Right::kWidth)
            *reinterpret_cast<Adjacent<float, kVector>*>(
                parts + (part * Left::kWidth + m) * Right::kWidth + n) = run;
        }
      }
    }
  }

  Lefts lefts;
  Rights rights;
  int first_row = kSharesSlabs ? warpgroup() * 64 * kSlabs : 0;
  int first_column = kSharesSlabs ? 0 : warpgroup() * 2 * kCount;
  Sums terms = {}, sums = {};
};

/// Reduces each channel over all of a block's rows. The eight lanes that have the same channels
/// share them out, so that a total for each takes few registers.
template <class Reducer, class T, class Cols>
struct ColumnTotals {
  static constexpr int kCount = Cols::kWidth == 1 ? 1 : Cols::kCount, kOwn = (kCount + 7) / 8;

  __device__ explicit ColumnTotals(T start) : identity(start) {
#pragma unroll
    for (int j = 0; j < kOwn; ++j) totals[j] = start;
  }

  /// To be called for each of a row's values in turn.
  __device__ void add(int i, T value, bool counts) {
#pragma unroll
    for (int k = i % 8; k < 8; ++k) waiting[k] = k == i % 8 && counts ? value : identity;
    if (i % 8 != 7 && i != kCount - 1) return;
#pragma unroll
    for (int half = 4; half > 0; half /= 2) {
      const bool upper = (threadIdx.x & (4 * half)) != 0;
#pragma unroll
      for (int k = 0; k < half; ++k) {
        const T low = waiting[k], high = waiting[k + half];
        waiting[k] =
            Reducer::of(upper ? high : low, __shfl_xor_sync(~0U, upper ? low : high, 4 * half));
      }
    }
    totals[i / 8] = Reducer::of(totals[i / 8], waiting[0]);
  }

  /// Into parts[block]. The whole block must call it.
  __device__ void store(T* parts, int block, int blocks, int count) {
    merge<Reducer, 32, kOwn>(totals, kWarps);
    const int warp = threadIdx.x / 32;
    for (int part = block + warp * blocks; part < count; part += kWarps * blocks) {
#pragma unroll
      for (int j = 0; j < kOwn; ++j) {
        const int channel = Cols::channel_of(threadIdx.x % 4, 8 * j + threadIdx.x % 32 / 4);
        if (channel < Cols::kWidth)
          parts[part * Cols::kWidth + channel] = part == block ? totals[j] : identity;
      }
    }
  }

  T identity, totals[kOwn], waiting[8];
};

}  // namespace edgefuse::math

#endif
