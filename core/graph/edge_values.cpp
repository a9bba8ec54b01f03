#include <utility>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/graph/edge_values.h>
#include <edgefuse/core/tensor_impl.h>

namespace edgefuse::detail {
namespace {

thread_local const OptionalEdgeValues* innermost_optional = nullptr;

}  // namespace

OptionalEdgeValues::OptionalEdgeValues(Tensor edge_weight, Tensor edge_attr)
    : outer_(std::exchange(innermost_optional, this)),
      edge_weight_(std::move(edge_weight)),
      edge_attr_(std::move(edge_attr)) {}

OptionalEdgeValues::~OptionalEdgeValues() { innermost_optional = outer_; }

bool OptionalEdgeValues::may_be_unread(const Tensor& values) {
  if (!values.defined()) return true;
  const auto is = [&](const Tensor& own) { return own.defined() && same_handle(own, values); };
  return innermost_optional != nullptr &&
         (is(innermost_optional->edge_weight_) || is(innermost_optional->edge_attr_));
}

void refuse_unread(std::string_view layer, const Tensor& edge_weight, const Tensor& edge_attr) {
  if (!OptionalEdgeValues::may_be_unread(edge_weight)) {
    fail(
        "{}: edge weights were given, but it would not read them. Leave them out; to drop edges, "
        "give it the graph that dropout_edge() returns",
        layer);
  }
  if (!OptionalEdgeValues::may_be_unread(edge_attr)) {
    fail(
        "{}: edge features were given, but it would not read them. Leave them out, or use a layer "
        "that has an edge_dim, and set that",
        layer);
  }
}

Tensor features_or_weights(std::string_view layer, const Tensor& edge_weight,
                           const Tensor& edge_attr) {
  if (!edge_attr.defined()) return edge_weight;
  refuse_unread(layer, edge_weight, {});
  return edge_attr;
}

}  // namespace edgefuse::detail
