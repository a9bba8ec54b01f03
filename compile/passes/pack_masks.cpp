#include <algorithm>
#include <map>
#include <numeric>

#include <edgefuse/compile/analysis/materialise.h>
#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/pack_masks.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/ops.h>

namespace edgefuse::detail {
namespace {

constexpr int64_t kWordBits = 32;
// A smaller tensor is not worth the kernel that packing may take.
constexpr int64_t kLeastElements = 4096;

bool is_a_comparison(const Node& node) {
  return node.kind() == Kind::Pointwise && node.type.dtype == DType::Bool;
}

// Which nodes cannot be computed before the backward pass.
std::vector<bool> late_nodes(const Dataflow& flow) {
  std::vector<bool> late(flow.size(), false);
  for (Value value = 0; value < flow.size(); ++value) {
    const Node& node = flow[value];
    const Source* source = flow.source_of(value);
    late[value] = std::ranges::any_of(node.inputs, [&](Value input) { return late[input]; }) ||
                  (source != nullptr
                       ? source->role == Source::Role::Seed
                       : node.origin.backward && !is_a_comparison(node) && !node.is_a_formula());
  }
  return late;
}

class MaskFinder {
 public:
  MaskFinder(const Dataflow& flow, const std::vector<bool>& materialised,
             const std::vector<bool>& late, bool runs_later)
      : flow_(flow), materialised_(materialised), late_(late), runs_later_(runs_later) {}

  std::set<Value> run() {
    std::vector<bool> needed = late_;
    std::set<Value> masks;
    for (Value value = flow_.size() - 1; value >= 0; --value) {
      if (!needed[value] || (materialised_[value] && !late_[value])) continue;
      for (const Value input : flow_[value].inputs) {
        if (could_be_packed(input)) {
          masks.insert(input);
        } else {
          needed[input] = true;
        }
      }
    }
    for (const Update& update : flow_.updates) needed[strip_reshapes(flow_, update.value)] = true;
    std::erase_if(masks, [&](Value mask) {
      return std::ranges::none_of(expression_of(flow_, materialised_, mask).reads, [&](Value read) {
        return !needed[read] && flow_[read].numel().expected() >= flow_[mask].numel().expected() &&
               could_be_freed(read);
      });
    });
    return masks;
  }

 private:
  bool could_be_packed(Value value) const {
    const Node& node = flow_[value];
    return !late_[value] && is_a_comparison(node) && !materialised_[value] &&
           !node.type.shape.empty() && (!node.rows().varies() || node.width() > 1) &&
           node.numel().expected() >= kLeastElements;
  }

  bool could_be_freed(Value value) const {
    if (!is_floating(flow_[value].type.dtype)) return false;
    const Source* source = flow_.source_of(value);
    return source == nullptr || (runs_later_ && source->role == Source::Role::Passed);
  }

  const Dataflow& flow_;
  const std::vector<bool>& materialised_;
  const std::vector<bool>& late_;
  bool runs_later_;
};

Tensor bit_values(Builder& builder, Device device) {
  const TraceScope eagerly(nullptr);
  std::vector<int32_t> values(kWordBits);
  for (int bit = 0; bit < kWordBits; ++bit) values[bit] = static_cast<int32_t>(1U << bit);
  return builder.handle(builder.constant(tensor(values).to(device)));
}

// A mask that is read back from its words. Each row has words of its own if that wastes no bits,
// or if the rows vary.
Tensor through_words(Builder& builder, const Tensor& mask, const Tensor& bits) {
  const Dims& shape = dims_of(mask);
  const Size rows = shape.width() % kWordBits == 0 || shape.varies() ? shape.rows() : 1;
  const int64_t width = rows == shape.rows() ? shape.width() : mask.numel();
  const int64_t words = ceil_div(width, kWordBits);
  Tensor flags = reshaped(mask, {rows, width});
  if (width % kWordBits != 0)
    flags = cat({flags, filled({rows, words * kWordBits - width}, 0, like(mask))}, 1);
  const Dims by_word = rows != 1 ? Dims{rows, words, kWordBits} : Dims{words, kWordBits};
  const Tensor packed = where(reshaped(flags, by_word), bits, 0).sum(-1);
  builder.flow.nodes[builder.value_of(packed)].stored = true;
  const Tensor kept = apply(prim::pointwise(ScalarFn::BitAnd), {packed.unsqueeze(-1), bits});
  return reshaped(reshaped(ne(kept, 0), {rows, words * kWordBits}).slice(1, 0, width), shape);
}

// Moves the packing to just after what it reads, so that that can be freed.
Dataflow packed_early(Dataflow flow) {
  std::vector<Value> words;
  for (Value value = 0; value < flow.size(); ++value) {
    if (flow[value].stored) words.push_back(value);
  }
  const std::vector<bool> packs = ancestors(flow, words);
  std::vector<Value> order(flow.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<Value> place = order;
  const std::vector<std::vector<Value>> counters = counters_of(flow);
  for (Value value = 0; value < flow.size(); ++value) {
    Node& node = flow.nodes[value];
    if (!packs[value] || (!node.origin.backward && !node.inputs.empty())) continue;
    node.origin.backward = false;
    place[value] = -1;
    for (const Value input : node.inputs) place[value] = std::max(place[value], place[input]);
    for (const Value counter : counters[value])
      place[value] = std::max(place[value], place[counter]);
  }
  std::ranges::stable_sort(order, {}, [&](Value value) { return place[value]; });
  return in_order(flow, order);
}

}  // namespace

Dataflow pack_masks(const Dataflow& flow, bool runs_later) {
  const std::vector<bool> late = late_nodes(flow);
  const std::vector<bool> materialised = choose_materialised(flow);
  const std::set<Value> masks = MaskFinder(flow, materialised, late, runs_later).run();
  if (masks.empty()) return flow;
  Tensor bits;

  // Whatever the backward pass computes again from a mask must read the packed one too.
  std::map<Value, Value> copies;
  Value old = 0;
  return packed_early(rewrite(flow, [&](Builder& builder, Node node) {
    const Value value = old++;
    Node copy = node;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      if (const auto other = copies.find(flow[value].inputs[i]); other != copies.end())
        copy.inputs[i] = other->second;
    }
    if (late[value]) return builder.add(std::move(copy));
    const bool differs = copy.inputs != node.inputs;
    const Value result = builder.add(std::move(node));
    builder.origin.backward = true;
    if (masks.contains(value)) {
      if (!bits.defined()) bits = bit_values(builder, copy.type.device);
      copies[value] = builder.value_of(through_words(builder, builder.handle(result), bits));
    } else if (differs && !materialised[value]) {
      copies[value] = builder.add(std::move(copy));
    }
    return result;
  }));
}

}  // namespace edgefuse::detail
