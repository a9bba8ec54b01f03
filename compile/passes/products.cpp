#include <algorithm>

#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/merge_products.h>
#include <edgefuse/compile/passes/products.h>
#include <edgefuse/compile/passes/simplify.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/ops.h>

namespace edgefuse::detail {
namespace {

/// [m, k] times [k, n].
struct Sides {
  int64_t m, n, k;
};

std::optional<Sides> sides_of(const Dataflow& flow, const Node& node) {
  const auto is_matrix = [&](Value input) { return flow[input].type.shape.size() == 2; };
  if (!node.is(prim::kMatmul) || node.origin.unfused || !is_matrix(node.inputs[0]) ||
      !is_matrix(node.inputs[1]))
    return std::nullopt;
  return Sides{node.type.shape[0], node.type.shape[1],
               flow[node.inputs[0]].type.shape[node.attributes.transpose_a ? 0 : 1]};
}

// A library's fixed costs then outweigh its better use of registers.
bool is_small_product(const Dataflow& flow, const Node& node, const Sides& sides,
                      const Target& target) {
  constexpr int64_t kLargestWeight = 4096;
  constexpr int64_t kMostTermsOnAGpu = int64_t{1} << 23;
  const bool sums_rows = node.attributes.transpose_a;
  const int64_t rows = sums_rows ? sides.k : sides.m;
  const int64_t width = sums_rows ? sides.m : sides.k;
  if (flow.may_be_large(rows) ||
      (sums_rows && (flow.varies(rows) || node.attributes.transpose_b)) ||
      width * sides.n > kLargestWeight)
    return false;
  const int64_t narrower = std::min(width, sides.n);
  return target.gpu ? narrower <= 32 && flow.expected(rows) * width * sides.n <= kMostTermsOnAGpu
                    : narrower <= 8;
}

// Operands and result stay in memory, as for the library, since each element has many uses.
Tensor spelled_out(const Node& node, const Rebuilt& now) {
  const auto stored = [&](const Tensor& x) {
    Dataflow& flow = now.builder.flow;
    Node& data = flow.nodes[strip_views(flow, now.builder.value_of(x))];
    data.stored = data.computes();
    return x;
  };
  const Tensor a = stored(now(node.inputs[0]));
  const Tensor b = stored(now(node.inputs[1]));
  if (node.attributes.transpose_a) return (a.unsqueeze(2) * b.unsqueeze(1)).sum(0);
  return stored(node.attributes.transpose_b ? (a.unsqueeze(1) * b).sum(2)
                                            : (a.unsqueeze(2) * b).sum(1));
}

Dataflow spell_out_small_products(const Dataflow& flow, const Target& target) {
  return replace(flow, [&](Value value, const Rebuilt& now) {
    const std::optional<Sides> sides = sides_of(flow, flow[value]);
    return sides && is_small_product(flow, flow[value], *sides, target)
               ? spelled_out(flow[value], now)
               : Tensor();
  });
}

Dataflow fold_biases(const Dataflow& flow) {
  const std::vector<int> uses = use_counts(flow);
  return replace(flow, [&](Value value, const Rebuilt& now) -> Tensor {
    const Node& sum = flow[value];
    if (!adds_a_bias(flow, uses, sum) || sum.origin.unfused) return {};
    const Node& product = flow[sum.inputs[0]];
    const Node& bias = flow[sum.inputs[1]];
    if (!sides_of(flow, product) || product.inputs.size() > 2 || bias.is_a_formula()) return {};
    return apply(prim::kMatmul,
                 {now(product.inputs[0]), now(product.inputs[1]), now(sum.inputs[1])},
                 product.attributes);
  });
}

int64_t aligned(int64_t width) {
  constexpr int64_t kAligned = 64;
  return ceil_div(width, kAligned) * kAligned;
}

// The operands that are worth a copy with longer rows: the product's other two sides are long, and
// the rows grow by little. A number of rows never matters, since it does not run along memory.
std::set<Value> worth_padding(const Dataflow& flow) {
  constexpr int64_t kLong = 1024;
  std::set<Value> operands;
  for (const Node& node : flow.nodes) {
    const std::optional<Sides> sides = sides_of(flow, node);
    if (!sides || node.attributes.precision == Precision::Fp32 || node.type.dtype != DType::Float32)
      continue;
    const auto offer = [&](Value operand, int64_t width, int64_t other, int64_t third) {
      if (std::min(flow.expected(other), flow.expected(third)) >= kLong &&
          (aligned(width) - width) * 8 <= width)
        operands.insert(operand);
    };
    if (!node.attributes.transpose_a) offer(node.inputs[0], sides->k, sides->m, sides->n);
    if (!node.attributes.transpose_b) offer(node.inputs[1], sides->n, sides->m, sides->k);
  }
  return operands;
}

Tensor with_zeros(const Tensor& x, int64_t dim, int64_t size, Builder& builder) {
  TensorType zeros = type_of(x);
  zeros.shape[dim] = size - zeros.shape[dim];
  return zeros.shape[dim] == 0 ? x : cat({x, builder.handle(builder.full(zeros, 0))}, dim);
}

Dataflow pad_products(const Dataflow& flow) {
  const std::set<Value> padded = worth_padding(flow);
  return replace(flow, [&](Value value, const Rebuilt& now) -> Tensor {
    const Node& node = flow[value];
    const Attributes& flags = node.attributes;
    const std::optional<Sides> sides = sides_of(flow, node);
    if (!sides) return {};
    const auto [m, n, k] = *sides;
    const int64_t new_k = !flags.transpose_a && padded.contains(node.inputs[0]) ? aligned(k) : k;
    const int64_t new_n =
        !flags.transpose_b && padded.contains(node.inputs[1]) && node.inputs.size() == 2
            ? aligned(n)
            : n;
    if (new_k == k && new_n == n) return {};
    Inputs inputs;
    for (const Value input : node.inputs) inputs.push_back(now(input));
    if (new_k != k) {
      inputs[0] = with_zeros(inputs[0], 1, new_k, now.builder);
      inputs[1] = with_zeros(inputs[1], flags.transpose_b ? 1 : 0, new_k, now.builder);
    }
    if (new_n != n) inputs[1] = with_zeros(inputs[1], 1, new_n, now.builder);
    return apply(prim::kMatmul, inputs, flags).slice(1, 0, n);
  });
}

// Tensor cores read tf32 only along the terms, and the library would transpose each tile anew.
Dataflow transpose_weights(const Dataflow& flow) {
  return replace(flow, [&](Value value, const Rebuilt& now) -> Tensor {
    const Node& node = flow[value];
    const std::optional<Sides> sides = sides_of(flow, node);
    Attributes flags = node.attributes;
    if (!sides || flags.precision != Precision::Tf32 || flags.transpose_a || flags.transpose_b ||
        flow.expected(sides->m) < 64 * std::max(sides->n, sides->k)) {
      return {};
    }
    Inputs inputs;
    for (const Value input : node.inputs) inputs.push_back(now(input));
    inputs[1] = inputs[1].transpose();
    flags.transpose_b = true;
    return apply(prim::kMatmul, inputs, flags);
  });
}

}  // namespace

Dataflow shape_products(const Dataflow& flow, const Target& target) {
  const Dataflow biased =
      fold_biases(merge_products(spell_out_small_products(flow, target), Merge::All));
  return target.gpu ? transpose_weights(simplify(pad_products(biased))) : biased;
}

}  // namespace edgefuse::detail
