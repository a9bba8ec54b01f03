#include <algorithm>

#include <edgefuse/compile/dispatch/pending_backward.h>
#include <edgefuse/compile/passes/rows/stored_shape.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>

namespace edgefuse::detail {
namespace {

size_t place_of(const std::vector<int>& numbers, int number) {
  return std::ranges::find(numbers, number) - numbers.begin();
}

}  // namespace

std::vector<Tensor> PendingBackward::run(const std::vector<Tensor>& grads) const {
  if (grad_enabled())
    fail("grad: create_graph cannot reach into a compiled function; call grad() inside it instead");
  const History& all = passes.front().history;
  std::vector<Tensor> totals(all.sources.size());
  const auto add = [&](const Pass& pass) {
    std::vector<Tensor> sources = pass.sources;
    for (const int source : pass.runner->sources_used()) {
      const Source& seed = pass.runner->sources()[source];
      if (seed.role == Source::Role::Seed)
        sources[source] = to_stored(grads[place_of(all.results, seed.position)], seed.shape);
    }
    Counts own = counts;
    const std::vector<Tensor> gradients = pass.runner->run(std::move(sources), own);
    for (size_t i = 0; i < gradients.size(); ++i) {
      const int source = pass.history.sources[i];
      const Tensor gradient = from_stored(gradients[i], pass.runner->sources()[source].shape, own);
      Tensor& total = totals[place_of(all.sources, source)];
      total = total.defined() ? total + gradient : gradient;
    }
  };
  if (std::ranges::all_of(grads, &Tensor::defined)) {
    add(passes.front());
    return totals;
  }
  for (size_t i = 0; i < grads.size(); ++i) {
    if (grads[i].defined()) add(passes[i + 1]);
  }
  return totals;
}

}  // namespace edgefuse::detail
