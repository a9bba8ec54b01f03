#pragma once

#include <limits>
#include <optional>
#include <vector>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/module/module.h>
#include <edgefuse/core/module/settings.h>

namespace edgefuse {

/// Parameters whose settings differ from the optimiser's.
struct ParameterGroup {
  std::vector<Tensor> parameters;
  /// It keeps its ratio to the optimiser's learning rate when that changes, as under a schedule.
  std::optional<double> lr;
  std::optional<double> weight_decay;
};

/// Updates parameters from their gradients. All its state lives in tensors beside the parameters,
/// and step() is written in public ops, so it can be part of a compiled function.
class Optimizer {
 public:
  Optimizer(const Optimizer&) = delete;
  Optimizer& operator=(const Optimizer&) = delete;
  virtual ~Optimizer() = default;

  /// Forgets the gradients, so that the next backward() does not add to them.
  void zero_grad();
  /// Updates each parameter that has a gradient. Of a sparse Embedding, Adam and SGD touch only the
  /// rows that were read: the others get no decay and no momentum.
  void step();

  /// Takes effect in functions that are already compiled too.
  void set_learning_rate(double lr);
  /// Waits for the device.
  double learning_rate() const { return lr_.item(); }

  /// In the order in which they were given.
  const std::vector<Tensor>& parameters() const { return parameters_; }
  /// The options that it was built with, and the tensors that it changes: what a checkpoint keeps.
  const Settings& settings() const { return settings_; }
  const std::vector<NamedTensor>& state() const { return state_; }

 protected:
  /// The parameters must share a device and a dtype, and keep them. `name` begins each error, and
  /// is not copied: give a literal.
  Optimizer(const char* name, std::vector<Tensor> parameters, double lr);
  Optimizer(const char* name, const std::vector<ParameterGroup>& groups, double lr);

  /// The update itself, which runs with no history recorded.
  virtual void update() = 0;

  /// That of the parameters.
  DType dtype() const { return placement_.dtype; }
  /// A float64 scalar.
  const Tensor& lr() const { return lr_; }

  /// `rate`, which is proportional to lr(), for the group of a parameter.
  Tensor rate_for(size_t parameter, const Tensor& rate) const;
  /// Its group's, or else `usual`.
  double weight_decay_for(size_t parameter, double usual) const;

  /// Adds `tensor` to the state, and returns it.
  Tensor keep(const std::string& name, const Tensor& tensor);
  /// The same for zeros like each parameter.
  std::vector<Tensor> make_state(const std::string& name);
  /// Adds to the settings. Throws unless `value` is in [0, limit).
  void add_setting(const char* setting, double value, double limit = kNoLimit);

 private:
  static constexpr double kNoLimit = std::numeric_limits<double>::infinity();

  void check_setting(const char* setting, double value, double limit = kNoLimit) const;

  const char* name_;
  Settings settings_;
  std::vector<NamedTensor> state_;
  std::vector<Tensor> parameters_;
  std::vector<std::pair<double, std::optional<double>>>
      shares_and_decays_;  ///< For each parameter, if there are groups.
  TensorOptions placement_;
  Tensor lr_;
};

/// Scales the gradients, all alike, so that their joint length is at most `max_norm`. Returns the
/// length that they had. It can be compiled.
Tensor clip_grad_norm(const std::vector<Tensor>& parameters, double max_norm);

}  // namespace edgefuse
