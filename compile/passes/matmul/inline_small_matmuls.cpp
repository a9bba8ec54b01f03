#include <algorithm>

#include <edgefuse/compile/ir/builder.h>
#include <edgefuse/compile/passes/matmul/inline_small_matmuls.h>
#include <edgefuse/compile/passes/matmul/matmul_sizes.h>
#include <edgefuse/core/ops.h>

namespace edgefuse::detail {
namespace {

// A library's fixed costs then outweigh its better use of registers.
bool is_small_matmul(const Node& node, const MatmulSizes& sizes, const Target& target) {
  constexpr int64_t kLargestWeight = 4096;
  constexpr int64_t kMostTermsOnAGpu = int64_t{1} << 23;
  const bool sums_rows = node.attributes.transpose_a;
  const int64_t rows = (sums_rows ? sizes.k : sizes.m).expected();
  const int64_t width = (sums_rows ? sizes.m : sizes.k).fixed(), outputs = sizes.n.fixed();
  if ((sums_rows && node.attributes.transpose_b) || width * outputs > kLargestWeight) return false;
  const int64_t narrower = std::min(width, outputs);
  return target.gpu ? narrower <= 32 && rows * width * outputs <= kMostTermsOnAGpu : narrower <= 8;
}

// Operands and result stay in memory, as for the library, since each element has many uses.
Tensor as_multiply_and_sum(const Node& node, const Rebuilt& now) {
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

}  // namespace

Dataflow inline_small_matmuls(const Dataflow& flow, const Target& target) {
  return replace(flow, [&](Value value, const Rebuilt& now) {
    const std::optional<MatmulSizes> sizes = matmul_sizes(flow, flow[value]);
    return sizes && is_small_matmul(flow[value], *sizes, target)
               ? as_multiply_and_sum(flow[value], now)
               : Tensor();
  });
}

}  // namespace edgefuse::detail
