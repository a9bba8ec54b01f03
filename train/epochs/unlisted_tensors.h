#pragma once

#include <edgefuse/train/optim/optimizer.h>

namespace edgefuse::detail {

/// Throws if `loss` depends on a learnable tensor that neither the model nor the optimiser lists,
/// as those of a layer that is a member and not a child: nothing would train or save it.
void refuse_unlisted_tensors(const Tensor& loss, const Module& model, const Optimizer& optimizer);

}  // namespace edgefuse::detail
