#pragma once

// The layers of tests/fixtures/layer_cases.py, under the same names.

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <edgefuse/core/module/module.h>

namespace edgefuse::testing {

struct LayerInputs {
  /// Undefined if the case has none of that name.
  Tensor operator[](const std::string& name) const {
    return tensors.contains(name) ? tensors.at(name) : Tensor();
  }

  std::map<std::string, Tensor> tensors;
  Graph graph;
  Membership batch;
};

struct LayerCase {
  std::shared_ptr<Module> layer;
  std::function<std::vector<Tensor>(const LayerInputs&)> call;
};

/// With new layers at each call.
std::map<std::string, LayerCase> layer_cases();
/// Those of typed_cases.py, which layer_cases() includes.
std::map<std::string, LayerCase> typed_cases();

}  // namespace edgefuse::testing
