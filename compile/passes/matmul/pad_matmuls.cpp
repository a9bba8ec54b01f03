#include <algorithm>
#include <set>

#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/matmul/matmul_sizes.h>
#include <edgefuse/compile/passes/matmul/pad_matmuls.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/ops.h>

namespace edgefuse::detail {
namespace {

int64_t aligned(int64_t width) {
  constexpr int64_t kAligned = 64;
  return ceil_div(width, kAligned) * kAligned;
}

// The operands that are worth a copy with longer rows: the matmul's other two sizes are long, and
// the rows grow by little. A number of rows never matters, since it does not run along memory.
std::set<Value> worth_padding(const Dataflow& flow) {
  constexpr int64_t kLong = 1024;
  std::set<Value> operands;
  for (const Node& node : flow.nodes) {
    const std::optional<MatmulSizes> sizes = matmul_sizes(flow, node);
    if (!sizes || node.attributes.precision == Precision::Fp32 || node.type.dtype != DType::Float32)
      continue;
    const auto offer = [&](Value operand, const Size& columns, const Size& other,
                           const Size& third) {
      const int64_t width = columns.fixed();
      if (std::min(other.expected(), third.expected()) >= kLong &&
          (aligned(width) - width) * 8 <= width)
        operands.insert(operand);
    };
    if (!node.attributes.transpose_a) offer(node.inputs[0], sizes->k, sizes->m, sizes->n);
    if (!node.attributes.transpose_b) offer(node.inputs[1], sizes->n, sizes->m, sizes->k);
  }
  return operands;
}

Tensor with_zeros(const Tensor& x, int64_t dim, const Size& size, Builder& builder) {
  TensorType zeros = type_of(x);
  zeros.shape[dim] = size - zeros.shape[dim];
  return zeros.shape[dim] == 0 ? x : cat({x, builder.handle(builder.full(zeros, 0))}, dim);
}

}  // namespace

Dataflow pad_matmuls(const Dataflow& flow) {
  const std::set<Value> padded = worth_padding(flow);
  return replace(flow, [&](Value value, const Rebuilt& now) -> Tensor {
    const Node& node = flow[value];
    const Attributes& flags = node.attributes;
    const std::optional<MatmulSizes> sizes = matmul_sizes(flow, node);
    if (!sizes) return {};
    const int64_t n = sizes->n.fixed();
    const Size& k = sizes->k;
    const Size new_k =
        !flags.transpose_a && padded.contains(node.inputs[0]) ? aligned(k.fixed()) : k;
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

}  // namespace edgefuse::detail
