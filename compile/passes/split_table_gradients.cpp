#include <algorithm>
#include <map>

#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/split_table_gradients.h>

namespace edgefuse::detail {

Dataflow split_table_gradients(const Dataflow& flow) {
  constexpr int64_t kMostRows = 256, kMostCopies = 64, kLeastTermsACopy = 4;
  std::map<std::pair<Value, int64_t>, Tensor> spread;
  return replace(flow, [&](Value value, const Rebuilt& now) -> Tensor {
    const Node& sum = flow[value];
    if (!sum.is(prim::kSegment) || sum.attributes.reducer != Reducer::Sum || !sum.origin.backward ||
        sum.origin.unfused || sum.rows().varies() || sum.numel() == 0 ||
        sum.rows().fixed() > kMostRows)
      return {};
    // A constant index has its hubs cut into chunks ahead of time.
    const Size terms = flow[sum.inputs[SegmentTerms]].rows();
    const int64_t rows = sum.rows().fixed();
    const int64_t copies = std::min(kMostCopies, terms.expected() / (rows * kLeastTermsACopy));
    if (!terms.varies() || copies < 8) return {};
    Tensor& index = spread[{sum.inputs[SegmentIndex], rows}];
    if (const Tensor own = now(sum.inputs[SegmentIndex]); !index.defined())
      index = own * copies + remainder(positions_along(own, 0), copies).to(DType::Int32);
    const Tensor parts =
        apply(prim::kSegment, {now(sum.inputs[SegmentTerms]), index}, {.segments = rows * copies});
    return reshaped(parts.reshape({rows, copies, sum.width()}).sum(1), sum.type.shape);
  });
}

}  // namespace edgefuse::detail
