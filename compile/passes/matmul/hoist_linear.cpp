#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/matmul/hoist_linear.h>
#include <edgefuse/core/ops.h>

namespace edgefuse::detail {
namespace {

class Hoister {
 public:
  // Nothing is moved across `kept`, which gradients are taken by.
  Hoister(Builder& builder, const std::set<Value>& kept, bool transposed_weight)
      : builder_(builder), kept_(kept), transposed_(transposed_weight) {}

  bool gains(Value rows) const {
    const Node& node = builder_.flow[rows];
    if (kept_.contains(rows)) return false;
    if (node.is(prim::kGather)) {
      return builder_.flow[node.inputs[0]].rows().expected() < node.rows().expected();
    }
    if (node.is(prim::kConcat)) {
      return node.attributes.dim == std::ssize(node.type.shape) - 1 &&
             std::ranges::any_of(node.inputs, [&](Value part) { return gains(part); });
    }
    // Float64 has no wider type in which its terms could cancel.
    return node.type.dtype == DType::Float32 && both_terms_gain(rows);
  }

  Tensor matmul(Value rows, const Tensor& weight) {
    const Node node = builder_.flow[rows];  // A copy, since ops append to the nodes.
    if (!gains(rows)) return plain_matmul(rows, weight);
    if (node.is(prim::kGather))
      return apply(prim::kGather,
                   {matmul(node.inputs[0], weight), builder_.handle(node.inputs[1])});
    if (node.is(prim::kConcat)) return matmul_of_parts(node, weight);
    return matmul_of_terms(node, weight.to(DType::Float64)).to(weight.dtype());
  }

 private:
  static bool adds(const Node& node) { return node.is(prim::pointwise(ScalarFn::Add)); }
  static bool subtracts(const Node& node) { return node.is(prim::pointwise(ScalarFn::Sub)); }

  bool both_terms_gain(Value rows) const {
    const Node& node = builder_.flow[rows];
    const auto whole_and_gains = [&](Value term) {
      return builder_.flow[term].type == node.type && gains(term);
    };
    return (adds(node) || subtracts(node)) && !kept_.contains(rows) &&
           std::ranges::all_of(node.inputs, whole_and_gains);
  }

  // As in [a ‖ b − a]. The matmul then holds W₁ a, whose own rounding is as large as any that
  // W₂ b − W₂ a adds, so float64 would gain nothing.
  bool stands_beside_a_term(const Node& sum, const Node& concat) const {
    const auto same_rows = [&](Value a, Value b) {
      const Node &first = builder_.flow[a], &second = builder_.flow[b];
      return first.is(prim::kGather) && second.is(prim::kGather) && first.inputs == second.inputs;
    };
    return std::ranges::find_first_of(sum.inputs, concat.inputs, same_rows) != sum.inputs.end();
  }

  // Both ends of an edge share one.
  Tensor plain_matmul(Value rows, const Tensor& weight) {
    Tensor& made = matmuls_[{rows, builder_.value_of(weight)}];
    if (made.defined()) return made;
    return made = apply(prim::kMatmul, {builder_.handle(rows).to(weight.dtype()), weight},
                        {.transpose_b = transposed_});
  }

  Tensor matmul_of_terms(const Node& sum, const Tensor& weight) {
    const Tensor first = matmul(sum.inputs[0], weight);
    const Tensor second = matmul(sum.inputs[1], weight);
    return adds(sum) ? first + second : first - second;
  }

  Tensor matmul_of_parts(const Node& concat, const Tensor& weight) {
    Tensor total;
    int64_t begin = 0;
    for (const Value part : concat.inputs) {
      const Node node = builder_.flow[part];
      const int64_t end = begin + node.type.shape.back().fixed();
      const Tensor columns = weight.slice(transposed_ ? 1 : 0, begin, end);
      const Tensor term = both_terms_gain(part) && stands_beside_a_term(node, concat)
                              ? matmul_of_terms(node, columns)
                              : matmul(part, columns);
      total = total.defined() ? total + term : term;
      begin = end;
    }
    return total;
  }

  Builder& builder_;
  const std::set<Value>& kept_;
  bool transposed_;
  std::map<std::pair<Value, Value>, Tensor> matmuls_;  ///< By their rows and weight.
};

}  // namespace

Dataflow hoist_linear(const Dataflow& flow) {
  const std::set<Value> variables = variables_of(flow);
  std::set<Value> kept;
  Value old = 0;
  return rewrite(flow, [&](Builder& builder, Node node) {
    Hoister hoister(builder, kept, node.attributes.transpose_b);
    const bool moves = node.is(prim::kMatmul) && !node.attributes.transpose_a &&
                       !node.origin.unfused && hoister.gains(node.inputs[0]);
    const Value value =
        moves ? builder.value_of(hoister.matmul(node.inputs[0], builder.handle(node.inputs[1])))
              : builder.add(std::move(node));
    if (variables.contains(old++)) kept.insert(value);
    return value;
  });
}

}  // namespace edgefuse::detail
