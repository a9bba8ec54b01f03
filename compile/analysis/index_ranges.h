#pragma once

#include <optional>

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// Proves which integers lie in [0, some size). The dataflow may grow meanwhile.
class IndexRanges {
 public:
  explicit IndexRanges(const Dataflow& flow) : flow_(flow) {}

  /// The size that all its elements are below, if that is known, and none is negative.
  std::optional<Size> operator()(Value value);
  /// Whether `value` is a scalar that always equals `size`.
  bool is_the_size(Value value, const Size& size) const;

 private:
  std::optional<Size> range_of(Value value) const;
  std::optional<Size> checked_range(const Node& where) const;
  std::optional<Size> size_in(Value value) const;

  const Dataflow& flow_;
  std::vector<std::optional<Size>> ranges_;
};

}  // namespace edgefuse::detail
