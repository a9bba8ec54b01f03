#include <algorithm>
#include <set>

#include <edgefuse/core/ops.h>
#include <edgefuse/layers/models/model_settings.h>
#include <edgefuse/layers/weights/infer_model.h>
#include <edgefuse/layers/weights/unseen_options.h>

namespace edgefuse::detail {
namespace {

bool is_open(const char* name, bool is_hinted, const SavedWeights& saved) {
  // Our own files have their sizes, and leave out only options that did not yet exist.
  return !is_hinted && !saved.settings.contains(name) && !saved.settings.contains("in_channels");
}

bool activates(const ConvStack& model) {
  return model.num_layers() > 1 || model.options().pooling || model.options().jk ||
         model.options().activate_output || model.architecture() == Architecture::GIN ||
         model.architecture() == Architecture::GINE;
}

bool has_open_heads(const SavedWeights& saved, const ModelHints& hints, size_t layer,
                    size_t layers) {
  const bool is_last = layer + 1 == layers;
  const bool is_hinted =
      is_last ? hints.out_heads || (layer == 0 && hints.heads) : hints.heads || hints.hidden;
  return !saved.settings.contains(size_setting(layer, "heads")) &&
         is_open(is_last ? "out_heads" : "heads", is_hinted, saved);
}

std::vector<int64_t> divisors_of(int64_t number) {
  std::vector<int64_t> divisors;
  for (int64_t divisor = 1; divisor <= number; ++divisor) {
    if (number % divisor == 0) divisors.push_back(divisor);
  }
  return divisors;
}

/// The hints, with each combination of the values that are open.
std::vector<ModelHints> candidates(const SavedWeights& saved, const ModelHints& hints) {
  std::vector<ModelHints> all{hints};
  const auto vary = [&]<class Value>(std::optional<Value> ModelHints::* field,
                                     const std::vector<Value>& values) {
    std::vector<ModelHints> more;
    for (ModelHints one : all) {
      for (const Value value : values) {
        one.*field = value;
        more.push_back(one);
      }
    }
    all = std::move(more);
  };
  const Architecture architecture =
      hints.architecture.value_or(architecture_of(saved.tensors, hints));
  const Settings of_layers = layer_settings(architecture, {});
  const auto is_open_in_layers = [&](const char* name, bool is_hinted) {
    return of_layers.contains(name) && is_open(name, is_hinted, saved);
  };
  using enum Activation;
  using enum Aggregation;
  if (is_open("activation", hints.activation.has_value(), saved))
    vary(&ModelHints::activation, {ReLU, ELU, LeakyReLU, Tanh, Sigmoid, GELU, SiLU});
  if (is_open_in_layers("aggr", hints.aggr.has_value()))
    vary(&ModelHints::aggr, {Mean, Sum, Max, Min});
  if (is_open_in_layers("add_self_loops", hints.add_self_loops.has_value()))
    vary(&ModelHints::add_self_loops, {true, false});
  if (is_open_in_layers("normalize", hints.normalize.has_value()))
    vary(&ModelHints::normalize, {true, false});
  if (architecture != Architecture::Transformer) return all;
  const std::vector<int64_t> widths = layer_widths(saved.tensors, hints);
  if (widths.size() > 1 && has_open_heads(saved, hints, 0, widths.size()))
    vary(&ModelHints::heads, divisors_of(widths.front()));
  if (has_open_heads(saved, hints, widths.size() - 1, widths.size()))
    vary(&ModelHints::out_heads, divisors_of(widths.back()));
  return all;
}

}  // namespace

std::unique_ptr<ConvStack> filled_model(const SavedWeights& saved, const ModelHints& hints) {
  std::unique_ptr<ConvStack> model = infer_model(saved.tensors, saved.settings, hints);
  try {
    assign_by_name(state_of(*model), saved.tensors, hints.renames);
  } catch (const Error& error) {
    fail(
        "{}\nIf only names differ, give --rename. If the layers have other options, or other "
        "modules "
        "between them, build the model in C++ and fill it with load_weights()",
        error.what());
  }
  model->eval();
  return model;
}

std::vector<std::string> assumed_flags(const ConvStack& model, const SavedWeights& saved,
                                       const ModelHints& hints) {
  const Settings own = settings_of(model);
  std::vector<std::string> flags;
  const auto add = [&](const char* name, bool is_hinted, bool is_a_switch = false) {
    if (!own.contains(name) || !is_open(name, is_hinted, saved)) return;
    std::string flag = name;
    std::ranges::replace(flag, '_', '-');
    const std::string& value = own.at(name);
    flags.push_back(fmt::format("--{} {}", flag,
                                !is_a_switch   ? value
                                : value == "1" ? "on"
                                               : "off"));
  };
  add("activation", hints.activation || !activates(model));
  add("norm", hints.norm.has_value());
  add("jk", hints.jk.has_value());
  add("aggr", hints.aggr.has_value());
  add("add_self_loops", hints.add_self_loops.has_value(), /*is_a_switch=*/true);
  add("normalize", hints.normalize.has_value(), /*is_a_switch=*/true);
  add("negative_slope", hints.negative_slope.has_value());
  add("hops", hints.hops.has_value());
  add("alpha", hints.alpha || model.architecture() != Architecture::APPNP);
  if (model.architecture() != Architecture::Transformer) return flags;
  const std::vector<LayerSize>& sizes = model.options().sizes;
  if (sizes.size() > 1 && has_open_heads(saved, hints, 0, sizes.size()))
    flags.push_back(fmt::format("--heads {}", sizes.front().heads));
  if (sizes.back().concat && has_open_heads(saved, hints, sizes.size() - 1, sizes.size()))
    flags.push_back(fmt::format("--out-heads {}", sizes.back().heads));
  return flags;
}

std::vector<SampleMatch> models_matching(const Sample& sample, const SavedWeights& saved,
                                         const ModelHints& hints, double tolerance) {
  const double limit = tolerance * largest_magnitude(sample.output);
  std::vector<SampleMatch> matches;
  std::set<std::vector<std::string>> tried;
  std::exception_ptr refusal;
  for (const ModelHints& candidate : candidates(saved, hints)) {
    try {
      std::unique_ptr<ConvStack> model = filled_model(saved, candidate);
      if (tried.contains(assumed_flags(*model, saved, hints))) continue;
      const Tensor logits = run_on(*model, sample);
      tried.insert(assumed_flags(*model, saved, hints));
      const bool agrees = largest_magnitude(logits - sample.output) <= limit;
      if (agrees || largest_magnitude(log_softmax(logits, 1) - sample.output) <= limit)
        matches.push_back({std::move(model), !agrees});
    } catch (const Error&) {  // The tensors rule out some numbers of heads.
      if (!refusal) refusal = std::current_exception();
    }
  }
  if (tried.empty()) std::rethrow_exception(refusal);
  return matches;
}

}  // namespace edgefuse::detail
