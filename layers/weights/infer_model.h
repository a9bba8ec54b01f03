#pragma once

#include <edgefuse/core/module/settings.h>
#include <edgefuse/layers/weights/tensor_names.h>

namespace edgefuse::detail {

/// The one that the tensors' names suggest.
Architecture architecture_of(const TensorMap& tensors, const ModelHints& hints);

/// What each layer projects to, over all its heads.
std::vector<int64_t> layer_widths(const TensorMap& tensors, const ModelHints& hints);

/// A new model of the sizes that `tensors` show. What they do not show comes from `hints`, else
/// from `saved`. Where one is missing it guesses, so that loading can list all that is wrong.
std::unique_ptr<ConvStack> infer_model(const TensorMap& tensors, const Settings& saved,
                                       const ModelHints& hints);

}  // namespace edgefuse::detail
