#include <algorithm>

#include <edgefuse/compile/compile.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/layout.h>
#include <edgefuse/core/memory/host_memory.h>
#include <edgefuse/core/module/eval_scope.h>
#include <edgefuse/layers/checks.h>
#include <edgefuse/layers/models/model_traits.h>
#include <edgefuse/train/epochs/batches.h>
#include <edgefuse/train/epochs/by_layer.h>

namespace edgefuse {
namespace detail {
namespace {

Tensor for_all_nodes(const std::function<Tensor(const Batch&)>& layer, const Dataset& data,
                     const BatchSource& source, int64_t batch_size, const CompileOptions& options) {
  at_least(1, batch_size, "the batch size");
  if (data.is_timed())
    fail("each node of {} sees the graph of its own time, so layers cannot go one by one",
         data.name);
  const NoGrad no_grad;
  const std::vector<int32_t> starts = source.edges->starts.to_vector<int32_t>();
  const int64_t nodes = source.edges->nodes();
  at_least(1, nodes, "the number of nodes");
  batch_size = std::min(batch_size, nodes);
  // A batch ends early at hubs, so that memory need not suit a batch of nothing else.
  const int64_t most_edges =
      std::max(source.edges->largest_degree, 2 * batch_size * ceil_div(starts.back(), nodes));
  const Batches batches(data, source, {{{source.edges, {-1}}}, false, most_edges}, {batch_size}, 0);
  auto outputs_of = compile(
      [&](const Tensor& seeds) {
        const Batch batch = batches.around({seeds});
        return layer(batch).rows(batch.seeds);
      },
      for_batches(options));

  const Tensor all_nodes = arange(nodes, data.device());
  Tensor all;
  for (int64_t first = 0, end = 0; first < nodes; first = end) {
    const auto within = starts.begin() + std::min(first + batch_size, nodes) + 1;
    end = std::upper_bound(starts.begin() + first, within, starts[first] + most_edges) -
          starts.begin() - 1;
    const Tensor seeds = all_nodes.slice(0, first, end);
    batches.prepare({seeds});
    const Tensor outputs = outputs_of(seeds);
    if (!all.defined()) all = allocate_beside(data.x, with_rows(outputs.shape(), nodes));
    all.slice(0, first, end).assign(outputs.to(all.device()));
  }
  return all;
}

}  // namespace

Tensor run_by_layer(ConvStack& model, int64_t layers, Dataset data, const BatchSource& source,
                    int64_t batch_size, const CompileOptions& options) {
  const EvalScope scope(model);
  HopByHop::check(model);
  HopByHop::check_edge_values(model, data.edge_weight, data.edge_attr);
  for (int64_t layer = 0; layer < layers; ++layer) {
    const auto run = [&](const Batch& batch) {
      return detail::HopByHop::forward(model, layer, batch.x, batch.edges, batch.edge_attr);
    };
    data.x = for_all_nodes(run, data, source, batch_size, options);
  }
  return data.x;
}

}  // namespace detail

Tensor predict_by_layer(ConvStack& model, const Dataset& data, int64_t batch_size,
                        const CompileOptions& options) {
  return detail::run_by_layer(model, model.num_layers(), data, {data, model}, batch_size, options);
}

Tensor predict_one_layer(Module& layer, const Dataset& data, int64_t batch_size,
                         const CompileOptions& options) {
  const detail::EvalScope scope(layer);
  const auto run = [&](const detail::Batch& batch) { return detail::outputs_of(layer, batch); };
  return detail::for_all_nodes(run, data, {data, layer}, batch_size, options);
}

}  // namespace edgefuse
