#pragma once

#include <edgefuse/core/graph/hetero_graph.h>
#include <edgefuse/layers/conv/conv.h>

namespace edgefuse {

namespace detail {

/// As PyG spells it in a parameter's name.
inline std::string joined(const EdgeType& type, const std::string& separator) {
  return type.source + separator + type.relation + separator + type.target;
}

/// Throws, in the name of `layer`, if x lacks the type.
const Tensor& features_of(const char* layer, const HeteroFeatures& x, const std::string& type);

/// A layer for each type of edge, called with the features of its ends, its graph and its values.
using ConvByType =
    std::map<EdgeType, std::function<Tensor(const NodeFeatures&, const Graph&, const Tensor&)>>;

/// HeteroConv's work.
HeteroFeatures convolve(const ConvByType& convs, Aggregation aggr, const HeteroFeatures& x,
                        const HeteroGraph& graph, const HeteroEdgeValues& edge_values);

}  // namespace detail

/// A convolution for each type of edge. What they give to one type of node is joined by `aggr`.
class HeteroConv : public Module {
 public:
  explicit HeteroConv(Aggregation aggr = Aggregation::Sum) : aggr_(aggr) {}

  /// Builds a T from `args`, for edges of that type.
  template <class T, class... Args>
  T& add(const EdgeType& type, Args&&... args) {
    T& conv = child<T>("convs.<" + detail::joined(type, "___") + ">", std::forward<Args>(args)...);
    convs_[type] = [&conv](const NodeFeatures& x, const Graph& graph, const Tensor& values) {
      if constexpr (requires { conv(x, graph, values); }) {
        return conv(x, graph, values);
      } else {  // Such as GCNConv, which joins nodes of one type.
        return conv(x.source, graph, values);
      }
    };
    return conv;
  }

  /// Gives features to the types that its edges lead to. As in PyG, a type of edge that it or the
  /// graph lacks is passed over.
  HeteroFeatures operator()(const HeteroFeatures& x, const HeteroGraph& graph,
                            const HeteroEdgeValues& edge_values = {});

 private:
  Aggregation aggr_;
  detail::ConvByType convs_;
};

}  // namespace edgefuse
