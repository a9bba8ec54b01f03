#include <cmath>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/layers/checks.h>
#include <edgefuse/layers/conv/pna_conv.h>

namespace edgefuse {

std::vector<int64_t> degree_histogram(const Graph& graph) {
  std::vector<int64_t> counts(1);
  for (const int64_t degree :
       edgefuse::degree(graph.targets(), DType::Int32).to_vector<int64_t>()) {
    if (degree >= std::ssize(counts)) counts.resize(degree + 1);
    ++counts[degree];
  }
  return counts;
}

PNAConv::PNAConv(int64_t in_channels, int64_t out_channels, const std::vector<int64_t>& degrees,
                 const PNAConvOptions& options)
    : Conv({.layer = "PNAConv",
            .channels = in_channels,
            .edges = options.edge_dim > 0 ? EdgeInput::Features : EdgeInput::Nothing,
            .edge_dim = options.edge_dim,
            .bipartite = false}),
      options_(options),
      width_(in_channels /
             (options.divide_input ? detail::at_least(1, options.towers, "PNAConv: towers") : 1)) {
  const int64_t towers = detail::at_least(1, options.towers, "PNAConv: towers");
  if (out_channels % towers != 0 || (options.divide_input && in_channels % towers != 0))
    fail("PNAConv: {} towers cannot share {} inputs and {} outputs", towers, in_channels,
         out_channels);
  const int64_t joined =
      detail::at_least(1, std::ssize(options.aggregators) * std::ssize(options.scalers),
                       "PNAConv: aggregators times scalers");
  double nodes = 0, edges = 0, logs = 0;
  for (size_t degree = 0; degree < degrees.size(); ++degree) {
    const auto count = static_cast<double>(degrees[degree]);
    nodes += count;
    edges += count * static_cast<double>(degree);
    logs += count * std::log1p(degree);
  }
  if (edges <= 0) fail("PNAConv: its degree histogram counts no edges");
  const auto statistic = [&](const char* name, double value) {
    return options.train_norm ? parameter(name, full({1}, value)) : buffer(name, full({1}, value));
  };
  mean_degree_ = statistic("aggr_module.avg_deg_lin", edges / nodes);
  mean_log_degree_ = statistic("aggr_module.avg_deg_log", logs / nodes);

  if (options.edge_dim > 0)
    edge_encoder_ = &child<Linear>("edge_encoder", options.edge_dim, width_);
  for (int64_t tower = 0; tower < towers; ++tower) {
    pre_nns_.push_back(&add_network(fmt::format("pre_nns.{}", tower),
                                    (options.edge_dim > 0 ? 3 : 2) * width_, width_,
                                    options.pre_layers));
    post_nns_.push_back(&add_network(fmt::format("post_nns.{}", tower), (joined + 1) * width_,
                                     out_channels / towers, options.post_layers));
  }
  lin_ = &child<Linear>("lin", out_channels, out_channels);
}

Module& PNAConv::add_network(const std::string& name, int64_t inputs, int64_t outputs,
                             int64_t layers) {
  auto& network = child<Sequential>(name);
  network.add<Linear>(inputs, outputs);
  for (int64_t layer = detail::at_least(1, layers, "PNAConv: layers"); layer > 1; --layer) {
    network.add<Activate>(options_.act);
    network.add<Linear>(outputs, outputs);
  }
  return network;
}

Tensor PNAConv::scaled(const Tensor& values, Scaler scaler, const Tensor& degree) const {
  if (scaler == Scaler::Amplification) return values * (log1p(degree) / mean_log_degree_);
  if (scaler == Scaler::Attenuation) return values * (mean_log_degree_ / log1p(maximum(degree, 1)));
  if (scaler == Scaler::Linear) return values * (degree / mean_degree_);
  return scaler == Scaler::InverseLinear ? values * (mean_degree_ / maximum(degree, 1)) : values;
}

Tensor PNAConv::compute(const NodeFeatures& x, const Graph& graph, const Tensor& edge_attr) {
  const Tensor degree =
      edgefuse::degree(graph.targets(), DType::Int32).to(x.source.dtype()).unsqueeze(1);
  const Tensor e = edge_encoder_ != nullptr ? (*edge_encoder_)(edge_attr) : Tensor();
  std::vector<Tensor> towers;
  for (int64_t tower = 0; tower < options_.towers; ++tower) {
    const Tensor h =
        options_.divide_input ? x.source.slice(1, tower * width_, (tower + 1) * width_) : x.source;
    std::vector<Tensor> ends{graph.dst(h), graph.src(h)};
    if (e.defined()) ends.push_back(e);
    const Tensor m = (*pre_nns_[tower])(cat(ends, 1));

    std::vector<Tensor> aggregates, parts{h};
    for (const Aggregator aggregator : options_.aggregators)
      aggregates.push_back(aggregate(m, graph.targets(), aggregator));
    const Tensor joined = cat(aggregates, 1);
    for (const Scaler scaler : options_.scalers) parts.push_back(scaled(joined, scaler, degree));
    towers.push_back((*post_nns_[tower])(cat(parts, 1)));
  }
  return (*lin_)(cat(towers, 1));
}

}  // namespace edgefuse
