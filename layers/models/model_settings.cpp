#include <edgefuse/core/environment.h>
#include <edgefuse/core/module/read_settings.h>
#include <edgefuse/layers/models/layer_options.h>
#include <edgefuse/layers/models/model_settings.h>
#include <edgefuse/layers/models/model_traits.h>

namespace edgefuse::detail {

std::string size_setting(size_t layer, const char* part) {
  return fmt::format("layer_{}_{}", layer, part);
}

Settings settings_of(const Module& model) {
  const auto* stack = dynamic_cast<const ConvStack*>(&model);
  if (stack == nullptr) return {};
  const ModelOptions& options = stack->options();
  Settings settings{{"model", to_string(stack->architecture())},
                    {"in_channels", fmt::to_string(stack->in_channels())},
                    {"out_channels", fmt::to_string(stack->out_channels())},
                    {"hidden", fmt::to_string(options.hidden)},
                    {"heads", fmt::to_string(options.heads)},
                    {"out_heads", fmt::to_string(options.out_heads)},
                    {"layers", fmt::to_string(options.layers)},
                    {"dropout", fmt::to_string(options.dropout)},
                    {"input_dropout", fmt::to_string(*options.input_dropout)},
                    {"activate_output", options.activate_output ? "1" : "0"},
                    {"activation", to_string(*options.activation)},
                    {"edge_dim", fmt::to_string(options.edge_dim)},
                    {"scale_output", options.scale_output ? "1" : "0"}};
  settings.merge(layer_settings(stack->architecture(), options));
  if (options.hops)
    settings.insert(
        {{"hops", fmt::to_string(*options.hops)}, {"alpha", fmt::to_string(options.alpha)}});
  if (options.pooling) settings["pooling"] = to_string(*options.pooling);
  if (options.norm) settings["norm"] = to_string(*options.norm);
  if (options.jk) settings["jk"] = to_string(*options.jk);
  if (options.embeddings > 0) settings["embeddings"] = fmt::to_string(options.embeddings);
  if (options.residual) settings["residual"] = "1";
  if (options.needs_edge_weights) settings["edge_weights"] = "1";
  for (size_t layer = 0; layer < options.sizes.size(); ++layer) {
    const auto& [channels, heads, concat, share_weights] = options.sizes[layer];
    settings[size_setting(layer, "channels")] = fmt::to_string(channels);
    settings[size_setting(layer, "heads")] = fmt::to_string(heads);
    settings[size_setting(layer, "concat")] = fmt::format("{:d}", concat);
    if (share_weights)
      settings[size_setting(layer, "share_weights")] = fmt::format("{:d}", *share_weights);
  }
  return settings;
}

void read_optional_settings(const Settings& settings, Architecture architecture,
                            ModelOptions& options) {
  options.needs_edge_weights = reads_edge_weights(architecture) &&
                               settings.contains("edge_weights") &&
                               integer_setting(settings, "edge_weights") != 0;
  // Another architecture's options would hide the mismatch of the tensors, which says more.
  if (!settings.contains("model") || settings.at("model") == to_string(architecture))
    read_layer_settings(settings, options);
  if (settings.contains("hops")) options.hops = integer_setting(settings, "hops");
  if (settings.contains("norm")) options.norm = enum_setting(settings, "norm", Norm::Pair);
  if (settings.contains("jk")) options.jk = enum_setting(settings, "jk", Jump::Last);
  options.residual = settings.contains("residual") && integer_setting(settings, "residual") != 0;
  if (settings.contains("embeddings")) options.embeddings = integer_setting(settings, "embeddings");
  if (settings.contains("alpha")) options.alpha = number_setting(settings, "alpha");
  if (settings.contains("pooling"))
    options.pooling = enum_setting(settings, "pooling", Aggregation::Min);
}

void warn_if_unlike(const Settings& saved, const Module& model) {
  const Settings own = settings_of(model);
  for (const char* name : {"model", "activation", "activate_output", "hops", "alpha", "pooling",
                           "aggr", "add_self_loops", "normalize", "negative_slope", "norm", "jk"}) {
    if (!saved.contains(name) || !own.contains(name) || saved.at(name) == own.at(name)) continue;
    warn(fmt::format("these weights were saved with the {} {}, but are given to a model with {}",
                     name, in_quotes(saved.at(name)), in_quotes(own.at(name))));
  }
}

std::unique_ptr<ConvStack> model_from(const Settings& settings) {
  const auto integer = [&](const std::string& name) { return integer_setting(settings, name); };
  ModelOptions options{.hidden = integer("hidden"),
                       .heads = integer("heads"),
                       .out_heads = integer("out_heads"),
                       .layers = integer("layers"),
                       .dropout = number_setting(settings, "dropout"),
                       .activate_output = integer("activate_output") != 0,
                       .activation = enum_setting(settings, "activation", Activation::SiLU),
                       .edge_dim = integer("edge_dim"),
                       .scale_output = integer("scale_output") != 0};
  options.input_dropout = number_setting(settings, "input_dropout");
  const Architecture architecture = enum_setting(settings, "model", Architecture::LightGCN);
  read_optional_settings(settings, architecture, options);
  for (size_t layer = 0; settings.contains(size_setting(layer, "channels")); ++layer) {
    options.sizes.push_back({integer(size_setting(layer, "channels")),
                             integer(size_setting(layer, "heads")),
                             integer(size_setting(layer, "concat")) != 0});
    if (const std::string name = size_setting(layer, "share_weights"); settings.contains(name))
      options.sizes.back().share_weights = integer(name) != 0;
  }
  return std::make_unique<ConvStack>(architecture, integer("in_channels"), integer("out_channels"),
                                     options);
}

}  // namespace edgefuse::detail
