#pragma once

#include <edgefuse/core/module/module.h>

namespace edgefuse::detail {

/// While it lives, collects what each module that this thread calls returns, eager or traced.
class ModuleOutputs {
 public:
  ModuleOutputs();
  ModuleOutputs(const ModuleOutputs&) = delete;
  ModuleOutputs& operator=(const ModuleOutputs&) = delete;
  ~ModuleOutputs();

  /// This thread's latest, or null.
  static ModuleOutputs* active();

  void add(const std::string& module, const Tensor& output);
  /// In the order in which the modules returned, so each comes after its children.
  const std::vector<NamedTensor>& all() const { return outputs_; }

 private:
  ModuleOutputs* previous_;
  std::vector<NamedTensor> outputs_;
};

}  // namespace edgefuse::detail
