#include <algorithm>
#include <set>

#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/reorder.h>
#include <edgefuse/core/ops.h>

namespace edgefuse::detail {
namespace {

class Reorderer {
 public:
  // Nothing is moved across `kept`, which gradients are taken by.
  Reorderer(Builder& builder, const std::set<Value>& kept, bool transposed_weight)
      : builder_(builder), kept_(kept), transposed_(transposed_weight) {}

  bool gains(Value rows) const {
    const Node& node = builder_.flow[rows];
    const auto part_gains = [&](Value part) { return gains(part); };
    if (kept_.contains(rows)) return false;
    if (node.is(prim::kGather)) {
      const Dataflow& flow = builder_.flow;
      const int64_t from = flow[node.inputs[0]].rows();
      return from < (flow.varies(from) ? node.rows() : flow.expected(node.rows()));
    }
    if (node.is(prim::kConcat))
      return node.attributes.dim == std::ssize(node.type.shape) - 1 &&
             std::ranges::any_of(node.inputs, part_gains);
    const auto whole_and_gains = [&](Value part) {
      return builder_.flow[part].type == node.type && gains(part);
    };
    return (adds(node) || subtracts(node)) && std::ranges::all_of(node.inputs, whole_and_gains);
  }

  Tensor product(Value rows, const Tensor& weight) {
    const Node node = builder_.flow[rows];  // A copy, since ops append to the nodes.
    if (!gains(rows))
      return apply(prim::kMatmul, {builder_.handle(rows), weight}, {.transpose_b = transposed_});
    const Tensor first =
        node.is(prim::kConcat) ? product_of_parts(node, weight) : product(node.inputs[0], weight);
    if (node.is(prim::kGather))
      return apply(prim::kGather, {first, builder_.handle(node.inputs[1])});
    if (adds(node)) return first + product(node.inputs[1], weight);
    return subtracts(node) ? first - product(node.inputs[1], weight) : first;
  }

 private:
  static bool adds(const Node& node) { return node.is(prim::pointwise(ScalarFn::Add)); }
  static bool subtracts(const Node& node) { return node.is(prim::pointwise(ScalarFn::Sub)); }

  Tensor product_of_parts(const Node& concat, const Tensor& weight) {
    Tensor total;
    int64_t begin = 0;
    for (const Value part : concat.inputs) {
      const int64_t end = begin + builder_.flow[part].type.shape.back();
      const Tensor term = product(part, weight.slice(transposed_ ? 1 : 0, begin, end));
      total = total.defined() ? total + term : term;
      begin = end;
    }
    return total;
  }

  Builder& builder_;
  const std::set<Value>& kept_;
  bool transposed_;
};

}  // namespace

Dataflow reorder(const Dataflow& flow) {
  const std::set<Value> variables = variables_of(flow);
  std::set<Value> kept;
  Value old = 0;
  return rewrite(flow, [&](Builder& builder, Node node) {
    Reorderer reorderer(builder, kept, node.attributes.transpose_b);
    const bool moves = node.is(prim::kMatmul) && !node.attributes.transpose_a &&
                       !node.origin.unfused && reorderer.gains(node.inputs[0]);
    const Value value =
        moves ? builder.value_of(reorderer.product(node.inputs[0], builder.handle(node.inputs[1])))
              : builder.add(std::move(node));
    if (variables.contains(old++)) kept.insert(value);
    return value;
  });
}

}  // namespace edgefuse::detail
