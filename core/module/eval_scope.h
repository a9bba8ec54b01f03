#pragma once

#include <utility>
#include <vector>

#include <edgefuse/core/module/module.h>

namespace edgefuse::detail {

/// Puts a module in evaluation mode, and afterwards it and each descendant back in their own.
class EvalScope {
 public:
  explicit EvalScope(Module& module) {
    remember(module);
    module.eval();
  }
  EvalScope(const EvalScope&) = delete;
  EvalScope& operator=(const EvalScope&) = delete;
  ~EvalScope() {
    for (const auto& [module, training] : modes_) module->train(training);
  }

 private:
  // Parents come first, since their train() reaches their children.
  void remember(Module& module) {
    modes_.emplace_back(&module, module.training());
    for (const auto& [name, child] : module.children_) remember(*child);
  }

  std::vector<std::pair<Module*, bool>> modes_;
};

}  // namespace edgefuse::detail
