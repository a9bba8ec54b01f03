#include <algorithm>
#include <utility>

#include <edgefuse/core/autograd/sparse_grad.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/ops/adam_step.h>
#include <edgefuse/train/optim/adam.h>

namespace edgefuse {
namespace {

// 1 for each parameter that has a gradient, else 0. A compiled step cannot copy it from the host.
Tensor steps_taken(const std::vector<Tensor>& parameters, const TensorOptions& options) {
  if (std::ranges::all_of(parameters, detail::has_grad)) return ones({}, options);
  std::vector<Tensor> taken;
  taken.reserve(parameters.size());
  for (const Tensor& parameter : parameters)
    taken.push_back(full({1}, detail::has_grad(parameter) ? 1 : 0, options));
  return cat(taken);
}

}  // namespace

Adam::Adam(const std::vector<ParameterGroup>& groups, const AdamOptions& options)
    : Optimizer(options.decoupled_weight_decay ? "AdamW" : "Adam", groups, options.lr),
      options_(options),
      steps_(keep("steps", zeros({std::ssize(parameters())}, like(lr())))),
      first_moments_(make_state("first_moment")),
      second_moments_(make_state("second_moment")) {
  add_setting("beta1", options.beta1, 1);
  add_setting("beta2", options.beta2, 1);
  add_setting("eps", options.eps);
  add_setting("weight_decay", options.weight_decay);
}

void Adam::update() {
  const double beta1 = options_.beta1;
  const double beta2 = options_.beta2;
  const bool decoupled = options_.decoupled_weight_decay;
  steps_.assign(steps_ + steps_taken(parameters(), like(steps_)));
  // In float32, 1 − β₂ᵗ would lose three of its seven digits.
  const Tensor step_sizes = (lr() / (1 - pow(beta1, steps_))).to(dtype());
  const Tensor corrections = sqrt(1 - pow(beta2, steps_)).to(dtype());

  for (int64_t i = 0; i < std::ssize(parameters()); ++i) {
    const Tensor& parameter = parameters()[i];
    if (!detail::has_grad(parameter)) continue;
    const double decay = weight_decay_for(i, options_.weight_decay);
    const detail::AdamStep step{beta1,
                                beta2,
                                options_.eps,
                                decoupled ? 0 : decay,
                                rate_for(i, step_sizes.select(0, i)),
                                corrections.select(0, i),
                                decoupled ? (1 - rate_for(i, lr()) * decay).to(dtype()) : Tensor()};
    detail::update_from_grad({parameter, first_moments_[i], second_moments_[i]},
                             [&](const std::vector<Tensor>& own, const Tensor& gradient) {
                               detail::adam_step(own[0], gradient, own[1], own[2], step);
                             });
  }
}

}  // namespace edgefuse
