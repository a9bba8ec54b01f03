#include <algorithm>
#include <map>

#include <edgefuse/compile/analysis/materialise.h>
#include <edgefuse/compile/analysis/tile_limits.h>
#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/matmul/sum_in_tiles.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/ops.h>

namespace edgefuse::detail {
namespace {

constexpr int64_t kLeastWidth = 16, kMostWidth = 128;
// A run's sum is written and then read, so it must stand for more than two rows.
constexpr int64_t kLeastMeanRun = 3;

class SumFinder {
 public:
  SumFinder(const Dataflow& flow, const Target& target) : flow_(flow), target_(target) {}

  bool pays(const Node& sum) const {
    if (!sum.is(prim::kSegment) || sum.attributes.reducer != Reducer::Sum || sum.origin.unfused ||
        sum.type.dtype != DType::Float32 || sum.type.shape.size() != 2 ||
        sum.width() < kLeastWidth || sum.width() > kMostWidth)
      return false;
    const Node& terms = flow_[sum.inputs[SegmentTerms]];
    // The shuffles cost more than reading stored terms once more.
    if (materialised_[sum.inputs[SegmentTerms]] && uses_[sum.inputs[SegmentTerms]] > 1)
      return false;
    return terms.numel().expected() * size_of(terms.type.dtype) > target_.cache_bytes &&
           comes_from_a_tile(sum.inputs[SegmentTerms]) &&
           kLeastMeanRun * runs_of(sum) <= terms.rows().expected();
  }

 private:
  // Whether all its features follow from matmuls on the same edges. Any that it gathered from nodes
  // would make their tile kernel wait.
  bool comes_from_a_tile(Value value) const {
    const Node& node = flow_[value];
    // In bf16 the terms are so small that storing them costs less than the shuffles.
    if (node.is(prim::kMatmul))
      return suits_a_tile(flow_, node, target_) && !node.attributes.transpose_a &&
             node.attributes.precision != Precision::Bf16;
    if (node.kind() != Kind::Pointwise && node.kind() != Kind::Reshape) return false;
    bool has_a_matmul = false;
    for (const Value read : expression_of(flow_, materialised_, value).reads) {
      if (flow_[read].rows().expected() <= kMostWidth || flow_[read].width() < kLeastWidth)
        continue;
      if (flow_[read].rows() != node.rows()) return false;
      has_a_matmul = has_a_matmul || (flow_[read].is(prim::kMatmul) && comes_from_a_tile(read));
    }
    return has_a_matmul;
  }

  // A graph that varies may come sorted. If it does not, its runs are one edge long, and cost
  // little.
  int64_t runs_of(const Node& sum) const {
    const Value index = sum.inputs[SegmentIndex];
    const int64_t cuts = flow_[index].rows().expected() / kRowsOfARun;
    if (!flow_.is_constant(index)) return sum.rows().expected() + cuts;
    std::vector<int32_t> targets = flow_.source_of(index)->tensor.to_vector<int32_t>();
    return std::ranges::unique(targets).begin() - targets.begin() + cuts;
  }

  const Dataflow& flow_;
  const Target& target_;
  std::vector<bool> materialised_ = choose_materialised(flow_);
  std::vector<int> uses_ = use_counts(flow_);
};

Tensor starts_of_runs(const Tensor& index) {
  const Tensor places = positions_along(index, 0);
  const Tensor before = apply(prim::kGather, {index, maximum(places - 1, 0).to(DType::Int32)});
  return ne(index, before) | eq(remainder(places, kRowsOfARun), 0);
}

}  // namespace

std::optional<Dataflow> sum_in_tiles(const Dataflow& flow, const Target& target) {
  const SumFinder finder(flow, target);
  std::set<Value> chosen;
  for (Value value = 0; value < flow.size(); ++value) {
    if (finder.pays(flow[value])) chosen.insert(value);
  }
  if (chosen.empty()) return std::nullopt;
  std::map<Value, Tensor> starts_for;
  return replace(flow, [&](Value value, const Rebuilt& now) -> Tensor {
    if (!chosen.contains(value)) return {};
    const Node& sum = flow[value];
    const Value terms = sum.inputs[SegmentTerms], index = sum.inputs[SegmentIndex];
    Tensor& starts = starts_for[index];
    if (!starts.defined()) starts = starts_of_runs(now(index));
    Builder& builder = now.builder;
    const Tensor runs = builder.handle(builder.add(
        {&ir::kRunSums, {now.renamed[terms], builder.value_of(starts)}, {}, flow[terms].type}));
    return apply(prim::kSegment, {where(starts.unsqueeze(1), runs, 0), now(index)}, sum.attributes);
  });
}

}  // namespace edgefuse::detail
