#pragma once

// A layer refuses edge weights or features that it would not read: they may be a mask, which must
// not be ignored. Only a data set's own values are exempt, since any model may train on any data.

#include <string_view>

#include <edgefuse/core/tensor.h>

namespace edgefuse::detail {

/// While it lives, this thread's layers may leave these two tensors unread.
class OptionalEdgeValues {
 public:
  OptionalEdgeValues(Tensor edge_weight, Tensor edge_attr);
  OptionalEdgeValues(const OptionalEdgeValues&) = delete;
  OptionalEdgeValues& operator=(const OptionalEdgeValues&) = delete;
  ~OptionalEdgeValues();

  /// Whether `values` are undefined, or optional on this thread.
  static bool may_be_unread(const Tensor& values);

 private:
  const OptionalEdgeValues* outer_;
  Tensor edge_weight_, edge_attr_;
};

/// Throws, in the name of `layer`, unless both may be left unread.
void refuse_unread(std::string_view layer, const Tensor& edge_weight, const Tensor& edge_attr);

/// What a layer that reads edge features takes: `edge_attr`, or without it, the weights as one
/// feature. Of both, the weights are refused.
Tensor features_or_weights(std::string_view layer, const Tensor& edge_weight,
                           const Tensor& edge_attr);

}  // namespace edgefuse::detail
