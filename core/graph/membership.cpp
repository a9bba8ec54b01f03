#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/graph/membership.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/primitives/primitives.h>
#include <edgefuse/core/tracing/tracer.h>

namespace edgefuse {

Membership::Membership(const Tensor& index, const Size& num_graphs) {
  const Relation graphs(index, num_graphs, "Membership: the graph of node {position}");
  const Tensor nodes = detail::positions_along(index, 0).to(DType::Int32);
  if (detail::active_tracer() == nullptr) {
    nodes.impl().storage->read_only = true;
    index.device().synchronize();  // A masked index must not outlive its error.
  }
  graph_ =
      detail::Unchecked::graph(nodes, detail::rows_of(index), graphs.index(), num_graphs, true);
}

Membership detail::Unchecked::membership(const Graph& nodes_to_graphs) {
  Membership membership;
  membership.graph_ = nodes_to_graphs;
  return membership;
}

const Graph& Membership::graph() const {
  if (!graph_) fail("this Membership is the default one, which has no index");
  return *graph_;
}

Membership Membership::to(Device device) const {
  return graph_ ? detail::Unchecked::membership(graph_->to(device)) : *this;
}

const Graph& Membership::for_nodes(const Tensor& x) const {
  if (!same_rows(x, index())) {
    fail("the batch has {} nodes, but their values are of shape {}", graph().num_sources(),
         to_string(detail::dims_of(x)));
  }
  return graph();
}

Relation Membership::relation(const Tensor& x) const {
  return graph_ ? for_nodes(x).targets()
                : Relation(detail::filled({num_rows(x)}, 0, {DType::Int32, x.device()}), 1);
}

Tensor Membership::reduce(const Tensor& x, Aggregation aggregation) const {
  if (graph_) return for_nodes(x).reduce(x, aggregation);
  if (aggregation == Aggregation::Mean) {
    const Operand rows = num_rows(x);
    return x.sum(0).unsqueeze(0) /
           (rows.is_number ? Operand(std::max(rows.number, 1.0)) : maximum(rows, 1));
  }
  // Only the device may know whether there are any rows.
  if (aggregation != Aggregation::Sum && !detail::rows_of(x).now())
    return detail::segment_aggregate(x, relation(x), aggregation);
  if (aggregation == Aggregation::Sum || detail::is_zero(detail::rows_of(x)))
    return x.sum(0).unsqueeze(0);

  return (aggregation == Aggregation::Max ? x.max(0) : x.min(0)).unsqueeze(0);
}

Tensor Membership::softmax(const Tensor& scores) const {
  return graph_ ? for_nodes(scores).softmax(scores) : edgefuse::softmax(scores, 0);
}

Tensor Membership::spread(const Tensor& values) const {
  return graph_ ? graph_->dst(values) : values;
}

}  // namespace edgefuse
