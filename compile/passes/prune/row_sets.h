#pragma once

#include <map>
#include <set>
#include <vector>

#include <edgefuse/compile/ir/assumptions.h>

namespace edgefuse::detail {

/// Ascending row numbers, or null for all rows. Equal sets have one address.
using RowSet = const std::vector<int32_t>*;

/// Arithmetic on the rows of constant relations. A relation is named by the value of its index.
class RowSets {
 public:
  RowSets(const Dataflow& flow, Assumptions& assumptions)
      : flow_(flow), assumptions_(assumptions) {}

  RowSet unite(RowSet a, RowSet b, int64_t count);
  /// The elements that belong to these segments.
  RowSet elements_in(Value index, RowSet segments);
  /// The segments from which elements_in() got these very elements, if it did.
  std::optional<RowSet> origin_of(Value index, RowSet elements) const;
  /// The segments to which these elements belong, out of `count`.
  RowSet segments_of(Value index, RowSet elements, int64_t count);

  /// The index between some elements and some segments, each numbered from 0 again.
  Tensor restricted(Value index, RowSet elements, RowSet segments);
  /// Where each of `rows` stands within `among`.
  Tensor places(std::vector<int32_t> rows, RowSet among, Device device);

 private:
  const std::vector<int32_t>& read(Value index);
  std::vector<int32_t> entries(Value index, RowSet elements);
  RowSet marked(const std::vector<bool>& marks);

  const Dataflow& flow_;
  Assumptions& assumptions_;
  std::set<std::vector<int32_t>> sets_;
  std::map<Value, std::vector<int32_t>> indices_;
  std::map<std::pair<Value, RowSet>, RowSet> origins_;
  /// Equal indices are one tensor, so that the ops over them can share a sweep.
  std::map<std::vector<int32_t>, Tensor> tensors_;
};

}  // namespace edgefuse::detail
