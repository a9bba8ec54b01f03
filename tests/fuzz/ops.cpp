#include "fuzz/ops.h"

#include <algorithm>
#include <cctype>
#include <stdexcept>

#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/graph/loop_edit.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/ops/elementwise.h>
#include <edgefuse/core/ops/indexing.h>
#include <edgefuse/core/ops/products.h>
#include <edgefuse/core/ops/reductions.h>
#include <edgefuse/core/ops/shapes.h>
#include <edgefuse/core/ops/sorting.h>
#include <edgefuse/core/random.h>

namespace edgefuse::fuzz {

using detail::edit_loops;
using detail::kWithLoops;
using detail::kWithOneLoopEach;
using detail::kWithoutLoops;

Tensor attend(const Graph& graph, const Tensor& x) {
  return graph.sum(graph.softmax(graph.src(x) * graph.dst(x)) * graph.src(x));
}

// With the reverse of each edge.
Graph doubled(const Graph& graph, const Tensor& nodes) {
  const Tensor reversed = stack({graph.targets().index(), graph.sources().index()});
  return {cat({graph.edge_index(), reversed}, 1), num_rows(nodes)};
}

// Sums along the two in-edges of each node that have the highest sources.
Tensor among_the_best(const Graph& graph, const Tensor& x) {
  const Tensor kept = segment_topk(graph.sources().index(), graph.targets(), 2).indices;
  return Graph(stack({graph.sources().index().rows(kept), graph.targets().index().rows(kept)}),
               num_rows(x))
      .aggregate(x);
}

// One expression is both what runs and what is printed.
#define EDGEFUSE_OP(family, ...)                                               \
  Op {                                                                         \
    Family::family, #__VA_ARGS__,                                              \
        []([[maybe_unused]] const Tensor& a, [[maybe_unused]] const Tensor& b, \
           [[maybe_unused]] const Tensor& c, [[maybe_unused]] const Graph& g,  \
           [[maybe_unused]] const Tensor& picked) { return __VA_ARGS__; }      \
  }

// Each is finite for all operands, and so are its derivatives.
const std::vector<Op>& all_ops() {
  static const std::vector<Op> ops{
      EDGEFUSE_OP(Unary, -a),
      EDGEFUSE_OP(Unary, a * 0.5),
      EDGEFUSE_OP(Unary, a + 1),
      EDGEFUSE_OP(Unary, pow(a, 2)),
      EDGEFUSE_OP(Unary, tanh(a)),
      EDGEFUSE_OP(Unary, sigmoid(a)),
      EDGEFUSE_OP(Unary, sin(a)),
      EDGEFUSE_OP(Unary, exp(-abs(a))),
      EDGEFUSE_OP(Unary, log(pow(a, 2) + 1)),
      EDGEFUSE_OP(Unary, sqrt(pow(a, 2) + 1)),
      EDGEFUSE_OP(Unary, relu(a)),
      EDGEFUSE_OP(Unary, leaky_relu(a, 0.2)),
      EDGEFUSE_OP(Unary, elu(a)),
      EDGEFUSE_OP(Unary, clamp(a, -0.7, 0.6)),
      EDGEFUSE_OP(Unary, floor(a + 0.37) + round(a * 0.3)),
      EDGEFUSE_OP(Unary, remainder(a + 0.37, 1.5)),
      EDGEFUSE_OP(Unary, acos(sin(a) / 2) * rsqrt(2 + expm1(-abs(a)))),
      EDGEFUSE_OP(Unary, masked_fill(a, isnan(a) | (a > 0.3), 1)),

      EDGEFUSE_OP(Binary, a + b),
      EDGEFUSE_OP(Binary, a - b),
      EDGEFUSE_OP(Binary, (a * b)),
      EDGEFUSE_OP(Binary, a / (cos(b) + 2)),
      EDGEFUSE_OP(Binary, maximum(a, b)),
      EDGEFUSE_OP(Binary, atan2(a, cos(b) + 2)),
      EDGEFUSE_OP(Binary, where(a > 0.25, a, b)),

      EDGEFUSE_OP(Dropout, dropout(a, 0.25)),

      EDGEFUSE_OP(View, a.flatten(1)),
      EDGEFUSE_OP(View, a.unflatten(1, {2, a.size(1) / 2})),
      EDGEFUSE_OP(View, a.unsqueeze(1)),
      EDGEFUSE_OP(View, a.unsqueeze(-1)),
      EDGEFUSE_OP(View, a.transpose(1, 2)),
      EDGEFUSE_OP(View, a.permute({0, -1, 1})),
      EDGEFUSE_OP(View, chunk(a, 2, 1).back()),
      EDGEFUSE_OP(View, a.select(1, a.size(1) - 1)),
      EDGEFUSE_OP(View, a.slice(1, a.size(1) / 2, a.size(1))),
      EDGEFUSE_OP(View, a.slice(2, 1, a.size(2))),

      EDGEFUSE_OP(Cat, cat({a, b}, 1)),
      EDGEFUSE_OP(Cat, cat({a, b}, -1)),
      EDGEFUSE_OP(Cat, cat({a, b, c}, -1)),

      EDGEFUSE_OP(OverFeatures, a.sum(-1)),
      EDGEFUSE_OP(OverFeatures, a.mean(1)),
      EDGEFUSE_OP(OverFeatures, a.max(-1)),
      EDGEFUSE_OP(OverFeatures, a.min(1)),
      EDGEFUSE_OP(OverFeatures, logsumexp(a, 1, true) + var(a, 1, false, true)),
      EDGEFUSE_OP(OverFeatures, norm(sin(a) + 2, 1, true) * normalize(cos(a) + 2)),
      EDGEFUSE_OP(OverFeatures, cumsum(a, 1) * any(a > 0.3, 1, true)),
      EDGEFUSE_OP(OverFeatures, sort(a, 1).values),
      EDGEFUSE_OP(OverFeatures, topk(a, 1, 1).values),
      EDGEFUSE_OP(OverFeatures, einsum("...i,...i->...", {a, sin(a)})),
      EDGEFUSE_OP(OverFeatures, softmax(a, 1)),
      EDGEFUSE_OP(OverFeatures, log_softmax(a, -1)),

      EDGEFUSE_OP(OverRows, a.sum(0)),
      EDGEFUSE_OP(OverRows, a.mean(0)),
      EDGEFUSE_OP(OverRows, a.max(0)),
      EDGEFUSE_OP(OverRows, a.mean()),
      EDGEFUSE_OP(OverRows, sin(cumsum(sin(a) / 8, 0))),
      EDGEFUSE_OP(OverRows, sort(a, 0, true).values),
      EDGEFUSE_OP(OverRows, a.max()),
      EDGEFUSE_OP(OverRows, softmax(a, 0)),

      EDGEFUSE_OP(Linear, linear(a, b)),
      EDGEFUSE_OP(Linear, linear(a, b, c)),
      EDGEFUSE_OP(Linear, matmul(a, b)),

      EDGEFUSE_OP(Gather, g.src(a)),
      EDGEFUSE_OP(Gather, g.dst(a)),

      EDGEFUSE_OP(ToTargets, g.sum(a)),
      EDGEFUSE_OP(ToTargets, g.mean(a)),
      EDGEFUSE_OP(ToTargets, g.max(a)),
      EDGEFUSE_OP(ToTargets, g.min(a)),

      EDGEFUSE_OP(ToSources, segment_sum(a, g.sources())),
      EDGEFUSE_OP(ToSources, segment_mean(a, g.sources())),
      EDGEFUSE_OP(ToSources, segment_max(a, g.sources())),
      EDGEFUSE_OP(ToSources, segment_min(a, g.sources())),

      EDGEFUSE_OP(Softmax, g.softmax(a)),
      EDGEFUSE_OP(Softmax, segment_softmax(a, g.sources())),

      EDGEFUSE_OP(Aggregate, g.aggregate(a)),
      EDGEFUSE_OP(Aggregate, g.aggregate(a, b)),

      EDGEFUSE_OP(Rebuild, Graph(g.edge_index(), num_rows(a)).mean(g.src(a))),
      EDGEFUSE_OP(Rebuild, edit_loops(g, kWithLoops).aggregate(a)),
      EDGEFUSE_OP(Rebuild, edit_loops(g, kWithoutLoops).aggregate(tanh(a))),
      EDGEFUSE_OP(Rebuild, attend(edit_loops(g, kWithOneLoopEach), a)),
      EDGEFUSE_OP(Rebuild, attend(doubled(edit_loops(g, kWithoutLoops), a), a)),
      EDGEFUSE_OP(Rebuild, scatter(sin(a.rows(picked)), picked, num_rows(a))),
      EDGEFUSE_OP(Rebuild, index_put(a, {picked}, sin(a.rows(picked)))),
      EDGEFUSE_OP(Rebuild, a + sin(a.rows(unique(picked).values)).sum(0)),
      EDGEFUSE_OP(Rebuild, among_the_best(g, a)),
      EDGEFUSE_OP(
          Rebuild,
          sin(to_dense_batch(g.src(a), Membership(g.targets().index(), num_rows(a)), 0, 2).x)
              .sum(1)),
      EDGEFUSE_OP(AcrossRows, a + sin(b.rows(b.flatten(1).sum(1) > 0.3)).sum(0)),
      EDGEFUSE_OP(AcrossRows, a + sin(cat({a, b, a})).sum(0)),
      EDGEFUSE_OP(AcrossRows, tanh(stack({a, a * a})).sum(0) + b.flatten().sum()),
      EDGEFUSE_OP(AcrossRows, matmul(a, tanh(matmul(b.transpose(), b)))),
      EDGEFUSE_OP(AcrossRows, matmul(tanh(matmul(a, b.transpose())), b)),
      EDGEFUSE_OP(AcrossRows, sin(a.unsqueeze(1) - b.unsqueeze(0)).sum(1)),
      EDGEFUSE_OP(Pick, a.rows(picked)),

      EDGEFUSE_OP(Derivative, grad(sin(a).sum(), {b}, {.create_graph = true})[0]),
  };
  return ops;
}

#undef EDGEFUSE_OP

Tensor Op::operator()(std::vector<Tensor> operands, const Graph& graph,
                      const Tensor& picked) const {
  operands.resize(3);
  return apply(operands[0], operands[1], operands[2], graph, picked);
}

std::string Op::spelled(const std::vector<std::string>& operands) const {
  const auto is_letter = [&](size_t at) { return at < text.size() && std::isalpha(text[at]) != 0; };
  std::string line;
  for (size_t at = 0; at < text.size(); ++at) {
    const size_t operand = std::string_view("abc").find(text[at]);
    const bool alone = (at == 0 || !is_letter(at - 1)) && !is_letter(at + 1);
    line += alone && operand < operands.size() ? operands[operand] : std::string(1, text[at]);
  }
  return line;
}

std::vector<const Op*> ops_of(Family family) {
  std::vector<const Op*> members;
  for (const Op& op : all_ops()) {
    if (op.family == family) members.push_back(&op);
  }
  return members;
}

const Op* op_named(std::string_view text) {
  const auto found = std::ranges::find(all_ops(), text, &Op::text);
  if (found == all_ops().end()) throw std::logic_error("no op reads " + std::string(text));
  return &*found;
}

}  // namespace edgefuse::fuzz
