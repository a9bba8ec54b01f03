#pragma once

// The options that a built-in model passes on to its layers. They change the outputs, and leave no
// trace in the tensors.

#include <edgefuse/core/module/settings.h>
#include <edgefuse/layers/models/models.h>

namespace edgefuse::detail {

struct LayerOptions {
  Aggregation aggr;
  bool add_self_loops, normalize;
  double negative_slope;
};

/// With PyG's defaults for those that are unset.
LayerOptions layer_options(Architecture architecture, const ModelOptions& options);

/// Throws if one is set that the architecture's layers do not have.
void check_layer_options(Architecture architecture, const ModelOptions& options);

/// Those that the architecture has, as text.
Settings layer_settings(Architecture architecture, const ModelOptions& options);
/// Sets those that `settings` has.
void read_layer_settings(const Settings& settings, ModelOptions& options);

}  // namespace edgefuse::detail
