#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/autograd/sparse_grad.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/tracing/profile_scope.h>
#include <edgefuse/train/optim/optimizer.h>

namespace edgefuse {
namespace {

bool is_placed(const Tensor& tensor, const TensorOptions& placement) {
  return tensor.dtype() == placement.dtype && tensor.device() == placement.device;
}

std::string describe(const TensorOptions& placement) {
  return fmt::format("{} on {}", to_string(placement.dtype), to_string(placement.device));
}

std::vector<Tensor> parameters_in(const std::vector<ParameterGroup>& groups) {
  std::vector<Tensor> parameters;
  for (const ParameterGroup& group : groups)
    parameters.insert(parameters.end(), group.parameters.begin(), group.parameters.end());
  return parameters;
}

}  // namespace

Optimizer::Optimizer(const char* name, std::vector<Tensor> parameters, double lr)
    : name_(name), parameters_(std::move(parameters)) {
  if (parameters_.empty()) fail("{}: there are no parameters to optimise", name_);
  placement_ = like(parameters_.front());
  if (is_half(placement_.dtype))
    fail(
        "{}: small updates would be lost in {} parameters. Keep them in float32, and convert them "
        "with to() where they are used, or choose Precision::Bf16",
        name_, to_string(placement_.dtype));
  std::map<const detail::TensorImpl*, size_t> places;
  for (size_t i = 0; i < parameters_.size(); ++i) {
    if (const auto [first, is_new] = places.emplace(&parameters_[i].impl(), i); !is_new)
      fail("{}: parameters {} and {} are the same, so it would be updated twice", name_,
           first->second, i);
    if (is_placed(parameters_[i], placement_)) continue;
    fail("{}: parameter {} is {}, but the first is {}", name_, i, describe(like(parameters_[i])),
         describe(placement_));
  }
  check_setting("the learning rate", lr);
  lr_ = keep("lr", full({}, lr, {DType::Float64, placement_.device}));
  settings_ = {{"optimizer", name}, {"lr", fmt::to_string(lr)}};
}

Optimizer::Optimizer(const char* name, const std::vector<ParameterGroup>& groups, double lr)
    : Optimizer(name, parameters_in(groups), lr) {
  for (size_t number = 0; const ParameterGroup& group : groups) {
    if (group.lr) add_setting(fmt::format("group_{}_lr", number).c_str(), *group.lr);
    if (group.weight_decay)
      add_setting(fmt::format("group_{}_weight_decay", number).c_str(), *group.weight_decay);
    if (group.lr && lr == 0)
      fail("{}: its learning rate must be above 0 for a group to have another", name);
    shares_and_decays_.insert(shares_and_decays_.end(), group.parameters.size(),
                              {group.lr ? *group.lr / lr : 1, group.weight_decay});
    ++number;
  }
}

Tensor Optimizer::rate_for(size_t parameter, const Tensor& rate) const {
  const double share = shares_and_decays_.empty() ? 1 : shares_and_decays_[parameter].first;
  return share == 1 ? rate : rate * share;
}

double Optimizer::weight_decay_for(size_t parameter, double usual) const {
  return shares_and_decays_.empty() ? usual : shares_and_decays_[parameter].second.value_or(usual);
}

void Optimizer::zero_grad() {
  for (const Tensor& parameter : parameters_) parameter.clear_grad();
}

void Optimizer::step() {
  for (const Tensor& parameter : parameters_) {
    if (is_placed(parameter, placement_)) continue;
    fail(
        "{}: the parameters were {} when the optimiser was built, and are now {}: build it after "
        "calling the model's to()",
        name_, describe(placement_), describe(like(parameter)));
  }
  if (std::ranges::none_of(parameters_, detail::has_grad)) return;
  const NoGrad no_grad;
  const ProfileScope scope(name_);
  update();
}

void Optimizer::set_learning_rate(double lr) {
  check_setting("the learning rate", lr);
  lr_.assign(full({}, lr, like(lr_)));
}

Tensor Optimizer::keep(const std::string& name, const Tensor& tensor) {
  return state_.emplace_back(NamedTensor{name, tensor}).tensor;
}

std::vector<Tensor> Optimizer::make_state(const std::string& name) {
  std::vector<Tensor> state;
  state.reserve(parameters_.size());
  for (const Tensor& parameter : parameters_)
    state.push_back(
        keep(fmt::format("{}.{}", name, state.size()), zeros(parameter.shape(), placement_)));
  return state;
}

void Optimizer::add_setting(const char* setting, double value, double limit) {
  check_setting(setting, value, limit);
  settings_[setting] = fmt::to_string(value);
}

void Optimizer::check_setting(const char* setting, double value, double limit) const {
  if (value >= 0 && value < limit) return;
  fail("{}: {} must be in [0, {}), not {}", name_, setting, limit, value);
}

Tensor clip_grad_norm(const std::vector<Tensor>& parameters, double max_norm) {
  if (!(max_norm > 0)) fail("clip_grad_norm: max_norm must be above 0, not {}", max_norm);
  const NoGrad no_grad;
  std::vector<Tensor> gradients;
  Tensor squares;
  for (const Tensor& parameter : parameters) {
    if (!detail::has_grad(parameter)) continue;
    detail::SparseGrad sparse = detail::sparse_grad(parameter);
    if (sparse.rows.defined())
      detail::set_sparse_grad(parameter, sparse = detail::coalesced(sparse));
    const Tensor& gradient =
        gradients.emplace_back(sparse.rows.defined() ? sparse.values : parameter.grad());
    squares =
        squares.defined() ? squares + (gradient * gradient).sum() : (gradient * gradient).sum();
  }
  if (gradients.empty())
    return zeros({}, parameters.empty() ? TensorOptions() : like(parameters.front()));
  Tensor norm = sqrt(squares);
  const Tensor factor = minimum(max_norm / (norm + 1e-6), 1);  // PyTorch's guard against 0.
  for (const Tensor& gradient : gradients) gradient.assign(gradient * factor);
  return norm;
}

}  // namespace edgefuse
