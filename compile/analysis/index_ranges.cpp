#include <algorithm>
#include <cmath>

#include <edgefuse/compile/analysis/index_ranges.h>

namespace edgefuse::detail {

std::optional<Size> IndexRanges::operator()(Value value) {
  while (std::ssize(ranges_) <= value)
    ranges_.push_back(range_of(static_cast<Value>(ranges_.size())));
  return ranges_[value];
}

bool IndexRanges::is_the_size(Value value, const Size& size) const {
  return size_in(value) == size;
}

std::optional<Size> IndexRanges::size_in(Value value) const {
  const Node& node = flow_[value];
  if (node.is(prim::kCount)) return node.attributes.length;
  if (!node.is(prim::kFull) || !is_integer(node.type.dtype) ||
      std::abs(node.attributes.value) > 0x1p52)
    return std::nullopt;
  return Size(static_cast<int64_t>(node.attributes.value));
}

// What a Relation makes: where(0 <= x and x < size, x, 0).
std::optional<Size> IndexRanges::checked_range(const Node& where) const {
  const auto is = [&](Value value, ScalarFn function) {
    return flow_[value].is(prim::pointwise(function));
  };
  const Value x = where.inputs[1];
  if (!is(where.inputs[0], ScalarFn::And) || !is_the_size(where.inputs[2], 0)) return std::nullopt;
  const std::vector<Value>& tests = flow_[where.inputs[0]].inputs;
  if (!is(tests[0], ScalarFn::LessEqual) || !is(tests[1], ScalarFn::Less)) return std::nullopt;
  const std::vector<Value>&low = flow_[tests[0]].inputs, &high = flow_[tests[1]].inputs;
  const bool is_widened = is(high[0], ScalarFn::Cast) && flow_[high[0]].type.dtype == DType::Int64;
  const bool tests_x =
      low[1] == x && (high[0] == x || (is_widened && flow_[high[0]].inputs[0] == x));
  return tests_x && is_the_size(low[0], 0) ? size_in(high[1]) : std::nullopt;
}

std::optional<Size> IndexRanges::range_of(Value value) const {
  const Node& node = flow_[value];
  if (!is_integer(node.type.dtype)) return std::nullopt;
  if (node.is(ir::kInput)) return flow_.source_of(value)->nodes;
  if (node.is(prim::kIota)) return node.numel();
  if (node.is(prim::kEditLoops)) return node.attributes.segments;
  if (node.is(prim::kNonzero) || node.is(prim::kNeighbors)) return flow_[node.inputs[0]].rows();
  if (node.is(prim::pointwise(ScalarFn::Where))) return checked_range(node);
  if (node.inputs.empty()) return std::nullopt;

  const std::optional<Size>& first = ranges_[node.inputs[0]];
  const auto has_the_same = [&](Value part) { return ranges_[part] == first; };
  const bool keeps_values =
      is_view(node.kind()) || node.is(prim::kGather) ||
      (node.is(prim::kConcat) && std::ranges::all_of(node.inputs, has_the_same)) ||
      (node.is(prim::pointwise(ScalarFn::Cast)) && first && first->expected() < INT32_MAX) ||
      (node.is(prim::kOtherResult) && node.attributes.result == 1);  // An edge's other end.
  return keeps_values ? first : std::nullopt;
}

}  // namespace edgefuse::detail
