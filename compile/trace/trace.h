#pragma once

#include <map>
#include <set>

#include <edgefuse/compile/trace/signature.h>

namespace edgefuse::detail {

/// A module's training flag, and a value of it.
struct FlagValue {
  std::shared_ptr<bool> flag;
  bool value = false;
};

/// A tensor that the function closes over, as it was when traced.
struct Closure {
  Tensor tensor;
  Tensor snapshot;  ///< Another handle to the data that it then had.
  bool requires_grad = false;
};

/// What a function leaves in the grad() of a source.
struct GradientEffect {
  int source = 0;
  int result = -1;  ///< Which result it becomes, or -1 if it is cleared.
};

/// Some returned results, and the sources that they can be differentiated by.
struct History {
  std::vector<int> results;
  std::vector<int> sources;
};

/// One run of a function's C++, recorded.
struct Trace {
  /// Its results are those that the function returns, then the gradients that it leaves behind,
  /// then, for a function that stays differentiable, those of each of `backward_passes`.
  Dataflow flow;
  std::optional<Dataflow> as_written;  ///< Before put_rows_first(), if that changed it.
  int returned = 0;
  std::vector<Dims> returned_shapes;  ///< As the caller must get them: see put_rows_first().
  Device device;
  uint64_t draws = 0;

  // What was taken for granted.
  Signature signature;
  std::map<int64_t, std::string>
      fixed_counts;  ///< Row counts that were to vary, and why they cannot.
  std::vector<Closure> closures;
  std::vector<FlagValue> flags_read;
  std::vector<std::pair<int, bool>> gradients_read;  ///< A source, and whether it had a grad().
  /// Pairs of sources: the first was not computed from the second, which a gradient was taken by.
  std::set<std::pair<int, int>> independent;

  // What a call must do besides running the program.
  std::vector<FlagValue> flags_written;
  std::vector<GradientEffect> gradient_effects;

  /// One for all the results that stay differentiable. If those are several, then one for each
  /// alone follows, since a result that goes unused must not add even a zero times infinity.
  std::vector<History> backward_passes;
  /// The results whose history a backward pass inside the function has used up.
  History spent;
};

/// Runs `body` on placeholders for `arguments`. No tensor is computed or changed. If the function
/// turns out to need a varying row count to be fixed, or to equal another, it is run again with
/// that so. It is also run again if it keeps a traced tensor, and throws if it then reads that.
Trace trace(const Body& body, const std::vector<Argument>& arguments,
            const std::vector<Variation>& variations, const CompileOptions& options);

}  // namespace edgefuse::detail
