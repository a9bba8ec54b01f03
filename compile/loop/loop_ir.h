#pragma once

#include <compare>
#include <map>
#include <optional>
#include <vector>

#include <edgefuse/compile/ir/dataflow.h>

/// A fused kernel as scalar instructions. Each is a pure function of some axes, and no order or
/// nesting is fixed yet: an instruction belongs wherever its axes are known.
namespace edgefuse::detail::loop {

/// An instruction's position in its kernel.
using Id = int;

/// A kernel covers rows x groups x channels. Rows and groups are independent of one another. The
/// channels of a group are computed together, so a reduction over them stays in the kernel.
struct Frame {
  int64_t rows = 1;
  int64_t groups = 1;
  int64_t channels = 1;
};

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
  Load,       ///< buffer[index]. If it serves as an index itself, it is less than `size`.
  Call,       ///< function(arguments).
  RandomKey,  ///< The key of the random op numbered `size`, from the counter.
  Draw,       ///< The random bits at `index`, from a key.
  Uniform,    ///< A number in [0, 1), from a draw.
  Dropout,    ///< Dropout's factor at probability `number`, from a draw.
  HasEdges,   ///< Whether the row has any.
  /// Reduces its first argument along the axis that is its second.
  Reduce,
};

struct Instruction {
  Code code = Code::Constant;
  DType dtype = DType::Int64;
  std::vector<Id> arguments;
  Index index;
  int64_t size = 0;
  double number = 0;
  Value buffer = -1;
  ScalarFn function = ScalarFn::Cast;
  const Primitive* custom = nullptr;  ///< If the function is a user's.
  Reducer reducer = Reducer::Sum;
  Axes axis = 0;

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
};

/// The relation whose edges a kernel walks for each row.
struct Sweep {
  Value index = -1;
  Value order = -1;
  Value offsets = -1;
  int64_t edges = 0;
  Value plan = -1;  ///< If there is one, it replaces the offsets: see WalkPlanner.
  int64_t planned_sets = 0;
};

struct Body {
  Frame frame;
  std::vector<Instruction> instructions;  ///< Each after its operands.
  std::vector<Axes> axes;                 ///< Those that each depends on.
  std::vector<Store> stores;
  std::optional<Sweep> sweep;
  int64_t parts = 0;          ///< The rows of each partial result, if there are any.
  int64_t largest_index = 0;  ///< Decides whether 32 bits can hold every index.

  const Instruction& operator[](Id id) const { return instructions[id]; }
  Axes axes_of(const Index& index) const;
  /// The axis along which a Reduce runs.
  Axes reduced_axis(Id id) const { return instructions[instructions[id].arguments[1]].axis; }
  /// For each instruction, whether a store depends on it.
  std::vector<bool> live() const;
  /// If so, one thread or one team must hold all the channels of a group.
  bool reduces_across_channels() const;
  /// The buffers that it reads, in the order of first use.
  std::vector<Value> reads() const;
};

}  // namespace edgefuse::detail::loop
