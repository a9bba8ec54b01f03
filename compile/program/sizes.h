#pragma once

#include <edgefuse/compile/ir/dataflow.h>

namespace edgefuse::detail {

/// A count for each of a program's symbols, to put in their places.
struct Sizes {
  const std::vector<Symbol>& symbols;
  const std::vector<int64_t>& counts;

  /// A relation's offsets are one more than its segments, so a symbol plus 1 is understood too.
  int64_t operator()(int64_t size) const {
    for (size_t i = 0; i < symbols.size(); ++i) {
      const int64_t extra = size - symbols[i].rows;
      if (extra == 0 || extra == 1) return counts[i] + extra;
    }
    return size;
  }

  TensorType operator()(TensorType type) const {
    if (!type.shape.empty()) type.shape.front() = (*this)(type.shape.front());
    return type;
  }
};

/// The counts to describe a program by before it has run.
inline std::vector<int64_t> expected_counts(const std::vector<Symbol>& symbols) {
  std::vector<int64_t> counts;
  counts.reserve(symbols.size());
  for (const Symbol& symbol : symbols) counts.push_back(symbol.expected);
  return counts;
}

}  // namespace edgefuse::detail
