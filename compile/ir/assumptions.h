#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include <edgefuse/compile/ir/dataflow.h>
#include <edgefuse/core/memory/known_contents.h>

namespace edgefuse::detail {

/// Tracks which closed-over data the compiler takes as constant.
class Assumptions {
 public:
  /// `changeable` data has been seen to change, and is never taken as constant.
  explicit Assumptions(std::vector<std::weak_ptr<Storage>> changeable = {})
      : changeable_(std::move(changeable)) {}

  /// Whether it is an input that the function neither writes nor learns, that has not changed,
  /// and that cannot change unnoticed or is worth comparing with a copy.
  bool is_unchanging(const Dataflow& flow, Value input) const;
  /// Whether it is also worth folding: indices are, and vectors such as edge weights.
  bool could_fix(const Dataflow& flow, Value input) const;
  /// The input's data, which from now on must not change.
  Tensor fix(const Dataflow& flow, Value input);
  /// The data that was fixed and has changed since.
  std::vector<std::shared_ptr<Storage>> broken() const;

 private:
  std::vector<std::weak_ptr<Storage>> changeable_;
  std::vector<std::pair<std::shared_ptr<Storage>, uint64_t>> versions_;
  std::vector<KnownContents> snapshots_;  ///< Of data that may change with no new version.
};

}  // namespace edgefuse::detail
