#pragma once

#include <map>
#include <string>
#include <vector>

#include <edgefuse/layers/weights/weights.h>

namespace edgefuse::detail {

using TensorMap = std::map<std::string, Tensor>;

bool same_values(const Tensor& a, const Tensor& b);

/// Parameters, then buffers.
std::vector<NamedTensor> state_of(const Module& model);

/// For each tensor, the names that it may have in a model, the most literal first.
class TensorSpellings {
 public:
  TensorSpellings(const TensorMap& tensors, const Renames& renames);

  /// After renaming, without wrappers' prefixes, and with "conv1" as "convs.0".
  const std::string& usual(const std::string& name) const { return names_.at(name).back(); }
  /// The forms up to that, and then each under what older versions of PyG meant by it.
  std::vector<std::string> all(const std::string& name) const;

 private:
  std::map<std::string, std::vector<std::string>> names_;
};

/// Copies a tensor into each of `targets`, or changes none and throws with all that does not fit.
LoadReport assign_by_name(const std::vector<NamedTensor>& targets, const TensorMap& tensors,
                          const Renames& renames = {}, Load which = Load::All);

}  // namespace edgefuse::detail
