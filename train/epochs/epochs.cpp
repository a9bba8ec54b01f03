// What all kinds of epochs share, and the choice between them.

#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/autograd/sparse_grad.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/module/eval_scope.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/layers/checks.h>
#include <edgefuse/sampling/links.h>
#include <edgefuse/train/epochs/call_on.h>
#include <edgefuse/train/epochs/epochs.h>
#include <edgefuse/train/epochs/sampled_outputs.h>
#include <edgefuse/train/epochs/unlisted_tensors.h>

namespace edgefuse {
namespace detail {

bool trains_on_whole_graph(const Dataset& data, const FitOptions& options) {
  return !data.labels_graphs() && data.task != Task::Link && options.fanout.empty();
}

std::unique_ptr<Epochs> epochs_for(const FitParts& parts) {
  const bool is_shared = parts.options.job != nullptr && parts.options.job->size() > 1;
  const bool is_sampled = !parts.options.fanout.empty();
  const bool is_of_links = parts.data.task == Task::Link;
  if (parts.data.labels_graphs()) {
    if (is_shared || is_sampled)
      fail("a fan-out, and several processes, are for labels on nodes, or for links");
    return graph_epochs(parts);
  }
  if (is_shared && !is_sampled)
    fail("several processes share out sampled batches: give a fan-out, as with --fanout 15,10");
  if (!is_sampled) return is_of_links ? link_epochs(parts) : whole_graph_epochs(parts);

  at_least(1, parts.options.batch_size, "the batch size");
  check_can_sample(parts.model, parts.options.fanout);
  auto* stack = dynamic_cast<ConvStack*>(&parts.model);
  if (stack != nullptr && parts.data.edge_weight.defined()) stack->note_trained_with_edge_weights();
  return is_of_links ? sampled_link_epochs(parts) : sampled_epochs(parts);
}

Tensor outputs_for(Module& model, const Dataset& data) {
  Tensor outputs = call_on(model, data);
  if (data.labels_graphs() && !same_rows(outputs, data.graph_y)) {
    fail("{} has a label for each of {} graphs, but the model gives {}: it must pool", data.name,
         data.graph_y.size(0), to_string(outputs.shape()));
  }
  return data.task == Task::Link ? link_scores(outputs, data.pairs) : outputs;
}

Tensor outputs_in_eval_mode(Module& model, const Dataset& data) {
  model.eval();
  const NoGrad no_grad;
  return outputs_for(model, data);
}

void descend(Module& model, Optimizer& optimizer, const Tensor& loss, const FitOptions& options) {
  refuse_unlisted_tensors(loss, model, optimizer);
  // Neither holds all of the other's: a frozen parameter gets gradients, and so can an outside one.
  optimizer.zero_grad();
  for (const Tensor& parameter : model.parameters()) parameter.clear_grad();
  loss.backward();
  if (options.job != nullptr) options.job->sum_gradients(optimizer.parameters());
  if (options.clip_norm != 0) clip_grad_norm(optimizer.parameters(), options.clip_norm);
  optimizer.step();
  // To hand these out of a compiled step, the host would have to wait for their sizes.
  for (const Tensor& parameter : model.parameters()) set_sparse_grad(parameter, {});
}

Tensor step_on_whole_graph(Module& model, Optimizer& optimizer, const Dataset& data,
                           const Objective& objective, const FitOptions& options) {
  model.train();
  const Tensor loss =
      objective.loss(outputs_for(model, data).rows(data.train), data.labels().rows(data.train));
  descend(model, optimizer, loss, options);
  return loss.detach();
}

}  // namespace detail

Tensor train_step(Module& model, Optimizer& optimizer, const Dataset& data) {
  if (data.is_timed())
    fail("train_step: on the whole of {}, nodes would see their future: use fit()", data.name);
  return detail::step_on_whole_graph(model, optimizer, data, detail::Objective(data.task), {});
}

Tensor predict(Module& model, const Dataset& data) {
  if (data.is_timed()) return detail::predict_by_time(model, data);
  const detail::EvalScope scope(model);
  return detail::outputs_in_eval_mode(model, data);
}

}  // namespace edgefuse
