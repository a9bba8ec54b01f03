#include <utility>

#include <edgefuse/core/autograd/sparse_grad.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/train/optim/sgd.h>

namespace edgefuse {

SGD::SGD(const std::vector<ParameterGroup>& groups, const SGDOptions& options)
    : Optimizer("SGD", groups, options.lr), options_(options) {
  add_setting("momentum", options.momentum);
  add_setting("weight_decay", options.weight_decay);
  add_setting("nesterov", options.nesterov ? 1 : 0);
  if (options.nesterov && options.momentum == 0) fail("SGD: nesterov needs a momentum above 0");
  if (options.momentum > 0) velocities_ = make_state("velocity");
}

void SGD::update() {
  const Tensor step_size = lr().to(dtype());
  for (size_t i = 0; i < parameters().size(); ++i) {
    if (!detail::has_grad(parameters()[i])) continue;
    const double decay = weight_decay_for(i, options_.weight_decay);
    std::vector<Tensor> tensors{parameters()[i]};
    if (options_.momentum > 0) tensors.push_back(velocities_[i]);
    detail::update_from_grad(tensors, [&](const std::vector<Tensor>& own, const Tensor& gradient) {
      const Tensor &parameter = own.front(), &velocity = own.back();
      Tensor direction = decay == 0 ? gradient : gradient + decay * parameter;
      if (options_.momentum > 0) {
        velocity.assign(options_.momentum * velocity + direction);
        direction = options_.nesterov ? direction + options_.momentum * velocity : velocity;
      }
      parameter.assign(parameter - rate_for(i, step_size) * direction);
    });
  }
}

}  // namespace edgefuse
