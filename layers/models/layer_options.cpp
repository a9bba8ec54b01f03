#include <edgefuse/layers/attention/gat_conv.h>
#include <edgefuse/layers/models/layer_options.h>
#include <edgefuse/layers/models/model_settings.h>

namespace edgefuse::detail {

LayerOptions layer_options(Architecture architecture, const ModelOptions& options) {
  const bool is_gcn = architecture == Architecture::GCN;
  const bool normalize = options.normalize.value_or(is_gcn);
  return {options.aggr.value_or(Aggregation::Mean),
          options.add_self_loops.value_or(!is_gcn || normalize), normalize,
          options.negative_slope.value_or(GATConvOptions().negative_slope)};
}

void check_layer_options(Architecture architecture, const ModelOptions& options) {
  const Settings own = layer_settings(architecture, options);
  for (const auto& [name, is_set] : {std::pair{"aggr", options.aggr.has_value()},
                                     {"add_self_loops", options.add_self_loops.has_value()},
                                     {"normalize", options.normalize.has_value()},
                                     {"negative_slope", options.negative_slope.has_value()}}) {
    if (is_set && !own.contains(name))
      fail("the built-in {} has no option {}", to_string(architecture), name);
  }
}

Settings layer_settings(Architecture architecture, const ModelOptions& options) {
  const auto [aggr, add_self_loops, normalize, negative_slope] =
      layer_options(architecture, options);
  const Settings::value_type loops{"add_self_loops", fmt::format("{:d}", add_self_loops)};
  const Settings::value_type normalized{"normalize", fmt::format("{:d}", normalize)};
  switch (architecture) {
    case Architecture::GCN:
      return {loops, normalized};
    case Architecture::GAT:
    case Architecture::GATv2:
      return {loops, {"negative_slope", fmt::to_string(negative_slope)}};
    case Architecture::SAGE:
      return {{"aggr", to_string(aggr)}, normalized};
    default:
      return {};
  }
}

void read_layer_settings(const Settings& settings, ModelOptions& options) {
  if (settings.contains("aggr")) options.aggr = enum_setting(settings, "aggr", Aggregation::Min);
  if (settings.contains("add_self_loops"))
    options.add_self_loops = integer_setting(settings, "add_self_loops") != 0;
  if (settings.contains("normalize"))
    options.normalize = integer_setting(settings, "normalize") != 0;
  if (settings.contains("negative_slope"))
    options.negative_slope = number_setting(settings, "negative_slope");
}

}  // namespace edgefuse::detail
