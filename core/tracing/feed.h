#pragma once

#include <memory>
#include <string>
#include <vector>

#include <edgefuse/core/tensor.h>

namespace edgefuse::detail {

/// Work that runs ahead of a compiled program and is captured with it, such as sampling. It makes
/// a graph whose sizes only the device learns: vectors of int32, and the counts of their rows.
///
/// Its rows come in nested levels, so that a program can leave out those that it does not need.
class Feed {
 public:
  /// Which nodes the entries of an index name.
  enum class Leads : uint8_t {
    Elsewhere,
    ToFirstLevel,
    ToNextLevel,  ///< Each level's entries name nodes within the level after.
    ToSameLevel,  ///< Each level has exactly the entries that name nodes of that level.
  };

  struct Output {
    int rows = -1;  ///< Which count; or -1 for as many as the first input has.
    Leads leads = Leads::Elsewhere;
    int nesting = 0;  ///< Of the nodes that it leads to.
  };

  /// A set of rows, with the count of each level. The last level is all of them.
  struct Nesting {
    std::vector<int> levels;
    /// If a level is not just the first rows: the output whose first entries name its rows.
    int order = -1;
  };

  struct Arguments {
    std::vector<Tensor> inputs;
    /// For an input that may be padded, its true rows, on the device. Else null.
    std::vector<const int64_t*> rows;
    /// Random numbers follow from the ordinal, plus any counter on the device.
    uint64_t ordinal = 0;
    const int64_t* counter = nullptr;
  };

  /// The memory for inputs of up to some size.
  class Filler {
   public:
    virtual ~Filler() = default;
    /// On a GPU it only queues work.
    virtual void fill(const Arguments& arguments) = 0;

    std::vector<Tensor> outputs;  ///< At capacity. Those that were not wanted may be undefined.
    std::vector<Tensor> counts;   ///< Int64 scalars, each on 16 bytes.
  };

  virtual ~Feed() = default;
  /// The most that each count can be, for inputs of up to so many rows.
  virtual std::vector<int64_t> capacities(const Shape& input_rows) const = 0;
  virtual std::unique_ptr<Filler> start(const Shape& input_rows,
                                        const std::vector<bool>& wanted) const = 0;

  std::string name;
  std::vector<Output> outputs;
  /// One for each set of nodes or edges, all with as many levels.
  std::vector<Nesting> nestings;
};

}  // namespace edgefuse::detail
