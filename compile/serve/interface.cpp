#include <algorithm>

#include <edgefuse/compile/passes/rows/stored_shape.h>
#include <edgefuse/compile/serve/interface.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/export/exported_model.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/core/ops.h>

namespace edgefuse::detail {
namespace {

// The arguments are the first three slots, and then the graph. Its size, which no feature width is
// likely to equal, only guides the choice of schedules; so a model always gets the same kernels.
std::vector<Argument> sample_request(int64_t features, const PredictorOptions& options,
                                     const TensorOptions& like) {
  constexpr int64_t kNodes = 2053, kEdges = 8 * kNodes + 1;
  std::vector<int64_t> endpoints(2 * kEdges);
  for (int64_t edge = 0; edge < kEdges; ++edge) {
    endpoints[edge] = edge % kNodes;
    endpoints[kEdges + edge] = edge / 8 % kNodes;
  }
  return {empty({kNodes, features}, like), options.edge_weights ? empty({kEdges}, like) : Tensor(),
          options.edge_features > 0 ? empty({kEdges, options.edge_features}, like) : Tensor(),
          Graph(tensor(endpoints, {2, kEdges}), kNodes).to(like.device)};
}

}  // namespace

Interface::Interface(Module& module, int64_t features, const PredictorOptions& options)
    : ports{{"x"}, {"edge_weight"}, {"edge_attr"}, {"the result"}}, first_result(kResultSlot) {
  if (features < 1 || options.edge_features < 0) {
    fail("Predictor: there cannot be {} features and {} edge features{}", features,
         options.edge_features,
         features == 0 ? ". For an exported model of other inputs, give it model->exported() alone"
                       : "");
  }
  module.eval();
  body = [&module](const std::vector<Argument>& given) {
    const auto tensor = [&](int slot) { return std::get<Tensor>(given[slot]); };
    // Requests are checked for these, so the trace may rely on them even if the model never asks.
    const auto& graph = std::get<Graph>(given.back());
    graph.targets().has_a_row_for_each_segment(tensor(kFeaturesSlot));
    for (const int slot : {kEdgeWeightSlot, kEdgeAttrSlot}) {
      if (tensor(slot).defined()) same_rows(tensor(slot), graph.targets().index());
    }
    return std::vector{
        module(tensor(kFeaturesSlot), graph, tensor(kEdgeWeightSlot), tensor(kEdgeAttrSlot))};
  };
  const std::vector<Tensor> parameters = module.parameters();
  trace_on(sample_request(features, options,
                          parameters.empty() ? TensorOptions() : like(parameters.front())));
  if (!traced.fixed_counts.empty()) {
    fail("Predictor: this model cannot take graphs of any size, because {}",
         traced.fixed_counts.begin()->second);
  }
  const Dims& result = ports[kResultSlot].shape;
  if (result.empty() || result.size() > 2 ||
      result.front() != traced.signature.graphs.front().sizes[1]) {
    fail(
        "Predictor: the model must give a row for each node, as a vector or a matrix. Export any "
        "other, and name its arrays");
  }
}

Interface::Interface(ExportedModel& exported) {
  std::vector<Argument> sample;
  for (const auto& [name, example] : exported.sample_inputs()) {
    const Tensor input = example.to(exported.device());
    const bool splits = is_a_list_of_pairs(input.shape(), input.dtype());
    for (const int row : splits ? std::vector{0, 1} : std::vector{-1}) {
      ports.push_back({name, {}, row});
      sample.emplace_back(splits ? input.select(0, row).contiguous() : input);
    }
  }
  first_result = static_cast<int>(ports.size());
  body = [&exported, inputs = ports](const std::vector<Argument>& given) {
    TensorDict named;
    for (size_t i = 0; i < inputs.size(); ++i) {
      Tensor& input = named[inputs[i].name];
      input = inputs[i].row == 1 ? stack({input, std::get<Tensor>(given[i])})
                                 : std::get<Tensor>(given[i]);
    }
    std::vector<Tensor> results;
    for (const auto& [name, result] : exported(named)) results.push_back(result);
    return results;
  };
  for (const auto& [name, example] : exported.sample_outputs()) ports.push_back({name});
  trace_on(sample);
}

void Interface::trace_on(const std::vector<Argument>& sample) {
  const NoGrad no_grad;
  const Body in_rows = [&](const std::vector<Argument>& given) {
    for (int port = 0; port < first_result; ++port) {
      if (const auto& input = std::get<Tensor>(given[port]); input.defined())
        ports[port].shape = dims_of(input);
    }
    std::vector<Tensor> results = body(given);
    for (size_t i = 0; i < results.size(); ++i) {
      Tensor& result = results[i];
      const Dims& shape = ports[first_result + i].shape = dims_of(result);
      ports[first_result + i].is_counted = !shape.numel().now();
      if (is_a_list_of_pairs(shape, result.dtype())) {
        result = cat({result.select(0, 0), result.select(0, 1)});
      } else if (!std::ranges::is_sorted(stored_order(shape))) {
        fail("Predictor: the result {} has a fixed dimension before one that varies: transpose it",
             in_quotes(ports[first_result + i].name));
      }
    }
    return results;
  };
  traced = trace(in_rows, sample, std::vector(sample.size(), Variation::Size), serving_options());
  if (!traced.flow.feeds.empty())
    fail("Predictor: a model cannot call {}", traced.flow.feeds.front().feed->name);
  if (traced.draws > 0 || !traced.flow.updates.empty()) {
    fail(
        "Predictor: in evaluation mode this model draws random numbers or writes to a tensor, so "
        "threads cannot share it");
  }
  traced.flow.serves_requests = true;
}

}  // namespace edgefuse::detail
