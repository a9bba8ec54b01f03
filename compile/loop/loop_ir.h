#pragma once

#include <compare>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include <edgefuse/compile/ir/dataflow.h>
#include <edgefuse/compile/loop/schedule.h>

/// A fused kernel as scalar instructions. Each is a pure function of some axes, and no order or
/// nesting is fixed yet: an instruction belongs wherever its axes are known.
namespace edgefuse::detail::loop {

/// An instruction's position in its kernel.
using Id = int;

/// A kernel covers rows x groups x channels. Rows and groups are independent of one another. The
/// channels of a group are computed together, so a reduction over them stays in the kernel.
struct IterationSpace {
  /// What schedules go by.
  int64_t likely_rows() const { return rows.expected(); }

  Size rows = 1;
  int64_t groups = 1;
  int64_t channels = 1;
  /// Whether a result may be some times wider, and is then stored part by part. Each part of a
  /// concatenation is so computed once, and not for every element.
  bool by_parts = false;
};

inline constexpr int64_t kMostParts = 8;
inline constexpr int64_t kInterleaved = 4;

/// What a size that varies is taken to be, for the range of an index.
inline constexpr int64_t kMostRows = INT32_MAX;
inline int64_t bound_of(const Size& size) { return size.varies() ? kMostRows : size.fixed(); }
/// Up to here indices fit in 32 bits, with room for a loop's counter to step past its end.
inline constexpr int64_t kMostNarrowIndex = INT32_MAX / 2;

/// A set of axes.
using Axes = uint32_t;
inline constexpr Axes kRow = 1;
inline constexpr Axes kGroup = 2;
inline constexpr Axes kChannel = 4;
inline constexpr Axes kEdge = 8;        ///< A place among the row's sorted edges.
inline constexpr Axes kFirstLoop = 16;  ///< Each further bit is a serial loop inside the last.

/// A sum of multiples of instructions whose values are never negative.
struct Index {
  std::map<Id, int64_t> terms;
  int64_t constant = 0;

  auto operator<=>(const Index&) const = default;
};

Index operator+(Index a, const Index& b);
Index operator*(Index a, int64_t factor);

enum class Code : uint8_t {
  Axis,       ///< `axis`, which runs over [0, size).
  Constant,   ///< `number`.
  Position,   ///< `index`, as an int64.
  Quotient,   ///< index / size.
  Remainder,  ///< index % size.
  Clamp,      ///< `index`, brought into [0, size).
  /// buffer[index]. If it serves as an index itself, it is less than `size`. If it has an argument,
  /// which may come after it, any finite number will do where that is 0.
  Load,
  Call,       ///< function(arguments).
  RandomKey,  ///< The key of the random op numbered `size`, from the counter.
  Draw,       ///< The random bits at `index`, from a key.
  Uniform,    ///< A number in [0, 1), from a draw.
  Dropout,    ///< Dropout's factor at probability `number`, from a draw.
  HasEdges,   ///< Whether the row has any.
  /// The largest value that its argument has had in this sweep so far, and at least the lowest
  /// finite number. It may look a few edges ahead.
  Peak,
  /// Reduces its first argument along the axis that is its second. A third is a Peak: the terms
  /// then have the factor exp(−peak), and the sum so far is corrected whenever that changes.
  Reduce,
};

struct Instruction {
  Code code = Code::Constant;
  DType dtype = DType::Int64;
  std::vector<Id> arguments;
  Index index;
  int64_t size = 0;
  int64_t likely_size = 0;  ///< If `size` is the bound of one that varies.
  double number = 0;
  Value buffer = -1;
  ScalarFn function = ScalarFn::Cast;
  const Primitive* custom = nullptr;  ///< If the function is a user's.
  Reducer reducer = Reducer::Sum;
  Axes axis = 0;
  /// If it is a 16-bit type: what a Load widens from, or what a cast rounds to. `dtype` never is.
  DType narrow = DType::Float32;
  bool interleaved = false;  ///< Whether a Load takes one of kInterleaved numbers, read together.

  bool loads_halves() const { return code == Code::Load && is_half(narrow); }
  int64_t likely() const { return likely_size > 0 ? likely_size : size; }
  /// The instructions that it reads, those of its index included.
  std::vector<Id> operands() const;
};

/// Writes buffer[index] = value. A partial result instead reduces `value` over the rows of each
/// block, and `index` is then the place within that block's row of the buffer.
struct Store {
  Value buffer = -1;
  Index index;
  Id value = -1;
  bool wide = false;  ///< Whether it has an element for each channel, or one for each group.
  std::optional<Reducer> partial;
  /// The axis of edges, if it has an element for each edge and group, written by the first sweep.
  std::optional<Id> along;
  bool scattered = false;  ///< Whether it is a transposed copy, and so has no adjacent channels.

  std::vector<Id> operands() const;
};

/// The relation whose edges a kernel walks for each row.
struct Sweep {
  Value index = -1;
  Value permutation = -1;
  Value row_pointers = -1;
  int64_t edges = 0;  ///< As expected.
  Value plan = -1;    ///< If there is one, it replaces the row pointers: see WalkPlanner.
  Size planned_sets;
  int64_t longest_walk = INT64_MAX;  ///< The most edges that one thread sums, if that is known.
  /// Which one each row is in, if the graph has any: see NeighbourhoodFinder.
  std::shared_ptr<const std::vector<int32_t>> neighbourhoods;
};

struct Body {
  IterationSpace space;
  std::vector<Instruction> instructions;  ///< Each after its operands.
  std::vector<Axes> axes;                 ///< Those that each depends on.
  std::vector<int> sweeps;                ///< How many sweeps must end before each is known.
  std::vector<Store> stores;
  std::optional<Sweep> sweep;
  int64_t parts = 0;          ///< The rows of each partial result, if there are any.
  int64_t largest_index = 0;  ///< Decides whether 32 bits can hold every index.
  Schedule schedule;

  const Instruction& operator[](Id id) const { return instructions[id]; }
  bool calls(Id id, ScalarFn function) const {
    return instructions[id].code == Code::Call && instructions[id].function == function;
  }
  /// Its rows, or the sets of threads in its plan.
  Size launched_rows() const {
    return sweep && sweep->plan >= 0 ? sweep->planned_sets : space.rows;
  }
  /// Whether it loads floats that differ for each edge and each channel.
  bool is_wide_gather(Id id) const;
  /// The number of rows among which such a load picks.
  int64_t gathered_rows(Id id) const;
  /// What a Reduce takes in at each step: its term, or the two factors of a product that it sums.
  std::vector<Id> inputs_of_step(Id id) const;
  Axes axes_of(const Index& index) const;
  /// The axis along which a Reduce runs.
  Axes reduced_axis(Id id) const { return instructions[instructions[id].arguments[1]].axis; }
  /// For each instruction, whether a store depends on it.
  std::vector<bool> live() const;
  /// If so, one thread or one team must hold all the channels of a group.
  bool reduces_across_channels() const;
  /// Whether what it computes for an edge, channels apart, is the same for all groups.
  bool groups_share_edges() const;
  /// Whether it gathers features, and the same ones for all groups.
  bool groups_share_gathers() const;
  /// The buffers that it reads, in the order of first use.
  std::vector<Value> reads() const;
};

}  // namespace edgefuse::detail::loop
