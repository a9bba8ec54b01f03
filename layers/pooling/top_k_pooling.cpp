#include <cmath>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops/indexing.h>
#include <edgefuse/core/ops/reductions.h>
#include <edgefuse/core/ops/sorting.h>
#include <edgefuse/core/random.h>
#include <edgefuse/layers/checks.h>
#include <edgefuse/layers/conv/graph_conv.h>
#include <edgefuse/layers/pooling/top_k_pooling.h>

namespace edgefuse {

TopKPooling::TopKPooling(int64_t in_channels, const TopKPoolingOptions& options)
    : options_(options),
      weight_(parameter("select.weight",
                        uniform({1, detail::at_least(1, in_channels, "TopKPooling: in_channels")},
                                1 / std::sqrt(in_channels)))) {
  if (!(options.ratio > 0)) fail("TopKPooling: the ratio must be above 0, not {}", options.ratio);
}

Pooled TopKPooling::operator()(const Tensor& x, const Graph& graph, const Tensor& edge_attr,
                               const Membership& batch, const Tensor& attn) {
  const Scope scope(*this);
  ConvInputs{.layer = "TopKPooling", .bipartite = false}.check(x, graph, {});
  const Tensor given = attn.defined() ? attn : x,
               scored = keys(given.dim() == 1 ? given.unsqueeze(1) : given, graph);
  detail::check_features("TopKPooling", scored, weight_.size(1));
  const Relation graphs = batch.relation(x);
  Tensor score = (scored * weight_).sum(1), perm;
  if (options_.min_score) {
    constexpr double kSlack = 1e-7;
    score = segment_softmax(score, graphs);
    const Tensor best = gather(segment_max(score, graphs), graphs);
    perm = mask_to_index((score > minimum(best - kSlack, *options_.min_score)) | eq(score, best));
  } else {
    score = activate(score / norm(weight_), options_.nonlinearity);
    const Operand k = options_.ratio >= 1 ? Operand(options_.ratio)
                                          : ceil(options_.ratio * degree(graphs, x.dtype()));
    perm = segment_topk(score, graphs, k).indices;
  }
  score = score.rows(perm);
  const Tensor numbers = scatter(arange(num_rows(perm), x.device()) + 1, perm, num_rows(x)) - 1;
  const Tensor from = graph.src(numbers), to = graph.dst(numbers), stays = (from >= 0) & (to >= 0);
  return {
      scope.output(x.rows(perm) * (options_.multiplier * score).unsqueeze(1)),
      Graph(stack({from.rows(stays), to.rows(stays)}), num_rows(perm)),
      edge_attr.defined() ? edge_attr.rows(stays) : Tensor(),
      batch.defined() ? Membership(batch.index().rows(perm), graphs.segment_rows()) : Membership(),
      perm,
      score};
}

SAGPooling::SAGPooling(int64_t in_channels, const TopKPoolingOptions& options,
                       std::unique_ptr<Module> gnn)
    : TopKPooling(1, options),
      gnn_(child("gnn", gnn ? std::move(gnn) : std::make_unique<GraphConv>(in_channels, 1))) {}

}  // namespace edgefuse
