#include <algorithm>

#include <edgefuse/core/module/read_settings.h>
#include <edgefuse/layers/models/light_gcn.h>
#include <edgefuse/layers/models/model_settings.h>
#include <edgefuse/layers/models/model_traits.h>
#include <edgefuse/layers/weights/infer_model.h>

namespace edgefuse::detail {
namespace {

using Size = std::optional<int64_t>;

constexpr int64_t kUsualHeads = 8;

class Shapes {
 public:
  Shapes(const TensorMap& tensors, const ModelHints& hints) {
    const TensorSpellings spellings(tensors, hints.renames);
    for (const auto& [name, tensor] : tensors) tensors_[spellings.usual(name)] = tensor;
    prefix_ = has_layer(0) ? "convs" : "lins";
    if (has_layer(0)) return;
    std::vector<std::string> names;
    for (const auto& [name, tensor] : tensors) names.push_back(in_quotes(name));
    if (hints.architecture == Architecture::MLP || hints.architecture == Architecture::APPNP) {
      fail(
          "it has no layer lins.0; rename its own to lins.0, lins.1 and so on (--rename "
          "OLD=lins.0). It has: {}",
          comma_separated(names));
    }
    fail(
        "it has no layer convs.0 or conv1; rename its own to those (--rename OLD=convs.0). It has: "
        "{}",
        comma_separated(names));
  }

  bool has(const std::string& name) const { return tensors_.contains(name); }

  bool has_layer(int64_t layer) const {
    const std::string start = fmt::format("{}.{}.", prefix_, layer);
    const auto next = tensors_.lower_bound(start);
    return next != tensors_.end() && next->first.starts_with(start);
  }

  /// One size of the first of a layer's tensors `names` that has it.
  Size size(int64_t layer, const std::vector<const char*>& names, int64_t dim) const {
    for (const char* name : names) {
      const auto entry = tensors_.find(fmt::format("{}.{}.{}", prefix_, layer, name));
      if (entry != tensors_.end() && dim < entry->second.dim() && entry->second.size(dim) > 0)
        return entry->second.size(dim);
    }
    return std::nullopt;
  }

  Size projection(int64_t layer, int64_t dim) const {
    if (const Size of_network =
            size(layer, {dim == 0 ? "nn.lins.1.weight" : "nn.lins.0.weight"}, dim))
      return of_network;
    return size(layer,
                {"lin.weight", "lin_l.weight", "lin_src.weight", "lin_r.weight", "lin_dst.weight",
                 "lin_key.weight", "lin_query.weight", "weight"},
                dim);
  }

  /// Whether sources and targets have different projections. One that is shared is saved under
  /// both of its names, or under either.
  bool has_two_projections(int64_t layer) const {
    const auto find = [&](const char* name) {
      return tensors_.find(fmt::format("{}.{}.{}.weight", prefix_, layer, name));
    };
    const auto differ = [&](const char* one, const char* other) {
      return find(one) != tensors_.end() && find(other) != tensors_.end() &&
             !same_values(find(one)->second, find(other)->second);
    };
    return differ("lin_src", "lin_dst") || differ("lin_l", "lin_r");
  }

  /// The outputs of the MLP that follows pooling, if there is one.
  Size pooled_outputs() const {
    const auto entry = tensors_.find("mlp.lins.1.weight");
    return entry != tensors_.end() && entry->second.dim() > 0 ? Size(entry->second.size(0))
                                                              : std::nullopt;
  }

  /// One size of the linear layer that follows jumping knowledge, if there is one.
  Size joined(int64_t dim) const {
    const auto entry = tensors_.find("lin.weight");
    return entry != tensors_.end() && entry->second.dim() == 2 ? Size(entry->second.size(dim))
                                                               : std::nullopt;
  }

  /// That whose tensors' names begin so. Instance and pair norms have none.
  Norm norm(const std::string& start) const {
    if (has(start + "module.running_mean") || has(start + "running_mean")) return Norm::Batch;
    if (has(start + "mean_scale")) return Norm::Graph;
    return has(start + "weight") ? Norm::Layer : Norm::None;
  }

  Architecture architecture() const {
    if (prefix_ == "lins") return Architecture::MLP;
    if (size(0, {"att_src", "att_dst", "att_l", "att_r"}, 0)) return Architecture::GAT;
    if (size(0, {"nn.lins.0.weight"}, 0))
      return size(0, {"lin.weight"}, 0) ? Architecture::GINE : Architecture::GIN;
    if (size(0, {"lin.bias"}, 0) && !size(0, {"lin_l.weight"}, 0) && !has_layer(1))
      return Architecture::SGC;
    if (size(0, {"att"}, 0)) return Architecture::GATv2;
    if (size(0, {"lin_key.weight", "lin_query.weight"}, 0)) return Architecture::Transformer;
    return size(0, {"lin_l.weight", "lin_r.weight"}, 0) ? Architecture::SAGE : Architecture::GCN;
  }

 private:
  TensorMap tensors_;
  std::string prefix_ = "convs";
};

// Concatenated heads leave no trace in a Transformer's shapes.
int64_t transformer_heads(int64_t layer, int64_t width, bool is_last, const Settings& saved,
                          const ModelHints& hints) {
  Size heads = is_last && (layer > 0 || hints.out_heads) ? hints.out_heads : hints.heads;
  if (!heads && !is_last && hints.hidden && *hints.hidden > 0) heads = width / *hints.hidden;
  for (const std::string& name :
       {size_setting(layer, "heads"), std::string(is_last ? "out_heads" : "heads")}) {
    if (!heads && saved.contains(name)) heads = integer_setting(saved, name);
  }
  if (!heads && is_last) return 1;
  if (!heads && width % kUsualHeads != 0)
    fail("a Transformer's tensors do not show its heads: give their number (--heads)");
  heads = heads.value_or(kUsualHeads);
  if (*heads < 1 || width % *heads != 0)
    fail("layer {} has {} channels, which {} heads cannot share", layer, width, *heads);
  return *heads;
}

LayerSize layer_size(const Shapes& shapes, int64_t layer, Architecture architecture,
                     const Settings& saved, const ModelHints& hints) {
  const bool is_last =
      !shapes.has_layer(layer + 1) && !shapes.pooled_outputs() && !shapes.joined(0);
  Size output = shapes.projection(layer + 1, 1);
  if (!output) output = shapes.size(layer, {"bias", "lin_skip.weight", "lin_l.bias"}, 0);
  const int64_t inner = shapes.projection(layer, 0).value_or(output.value_or(1));
  if (!has_attention(architecture)) return {inner};
  const std::vector<const char*> vectors{"att_src", "att_dst", "att_l", "att_r", "att"};
  if (const Size channels = shapes.size(layer, vectors, 2)) {
    const int64_t heads = shapes.size(layer, vectors, 1).value_or(1);
    return {*channels, heads,
            is_last ? output == *channels * heads && heads > 1 : output != channels || heads == 1};
  }
  if (output && *output < inner && inner % *output == 0) return {*output, inner / *output, false};
  if (architecture != Architecture::Transformer) return {inner};
  const int64_t heads = transformer_heads(layer, inner, is_last, saved, hints);
  return {inner / heads, heads};
}

void check_hint(const Size& given, int64_t found, const char* what) {
  if (given && *given != found) fail("its tensors show {} {}, not {}", found, what, *given);
}

// Those that change the outputs, but leave no trace in the tensors.
void read_unseen_options(Architecture architecture, const Shapes& shapes, const Settings& saved,
                         const ModelHints& hints, ModelOptions& options) {
  read_optional_settings(saved, architecture, options);
  if (hints.aggr) options.aggr = hints.aggr;
  if (hints.add_self_loops) options.add_self_loops = hints.add_self_loops;
  if (hints.normalize) options.normalize = hints.normalize;
  if (hints.negative_slope) options.negative_slope = hints.negative_slope;
  if (hints.hops) options.hops = hints.hops;
  if (hints.alpha) options.alpha = *hints.alpha;
  if (hints.pooling) options.pooling = hints.pooling;
  if (architecture == Architecture::SGC && !options.hops)
    fail("SGC's tensors do not show its hops: give their number (--hops)");
  if (shapes.pooled_outputs() && !options.pooling)
    fail("its tensors do not show how it pools: give that (--pooling)");
}

// What stands between and after the layers, whose sizes are known.
void read_stack_options(Architecture architecture, const Shapes& shapes, const ModelHints& hints,
                        ModelOptions& options) {
  options.residual = options.residual || hints.residual || shapes.size(0, {"res.weight"}, 0);
  if (hints.norm) options.norm = hints.norm;
  if (!options.norm && shapes.norm("norms.0.") != Norm::None)
    options.norm = shapes.norm("norms.0.");
  const bool has_networks = architecture == Architecture::GIN || architecture == Architecture::GINE;
  if (const Norm inner = shapes.norm("convs.0.nn.norms.0.");
      !options.norm && has_networks && inner != Norm::Batch)
    options.norm = inner;
  if (hints.jk) options.jk = hints.jk;
  if (options.jk || !shapes.joined(1)) return;
  if (shapes.has("jk.att.weight")) options.jk = Jump::LSTM;
  if (shapes.joined(1) != options.sizes.back().width()) options.jk = Jump::Cat;
  if (!options.jk)
    fail(
        "it ends in a linear layer, and its tensors do not show what that is given: for the last "
        "layer's output, or the maximum of all, give --jk last or --jk max");
}

}  // namespace

Architecture architecture_of(const TensorMap& tensors, const ModelHints& hints) {
  return Shapes(tensors, hints).architecture();
}

std::vector<int64_t> layer_widths(const TensorMap& tensors, const ModelHints& hints) {
  const Shapes shapes(tensors, hints);
  std::vector<int64_t> widths;
  for (int64_t layer = 0; shapes.has_layer(layer); ++layer)
    widths.push_back(shapes.projection(layer, 0).value_or(1));
  return widths;
}

std::unique_ptr<ConvStack> infer_model(const TensorMap& tensors, const Settings& saved,
                                       const ModelHints& hints) {
  if (tensors.size() == 2 && tensors.contains("embedding.weight") && tensors.contains("alpha")) {
    const Tensor& table = tensors.at("embedding.weight");
    return std::make_unique<LightGCN>(table.size(0), table.size(1),
                                      tensors.at("alpha").numel() - 1);
  }
  const Shapes shapes(tensors, hints);
  const Architecture architecture = hints.architecture.value_or(
      saved.contains("model") ? enum_setting(saved, "model", Architecture::LightGCN)
                              : shapes.architecture());
  ModelOptions options{.dropout = 0,
                       .activate_output = hints.activate_output,
                       .activation = hints.activation,
                       .scale_output = shapes.has("output_scale")};
  if (saved.contains("activate_output") && integer_setting(saved, "activate_output") != 0)
    options.activate_output = true;
  if (saved.contains("activation") && !hints.activation)
    options.activation = enum_setting(saved, "activation", Activation::SiLU);
  if (has_attention(architecture))
    options.edge_dim = shapes.size(0, {"lin_edge.weight"}, 1).value_or(0);
  if (architecture == Architecture::GINE)
    options.edge_dim = shapes.size(0, {"lin.weight"}, 1).value_or(0);
  options.hidden = shapes.size(0, {"nn.lins.0.weight"}, 0).value_or(options.hidden);
  read_unseen_options(architecture, shapes, saved, hints, options);
  std::vector<LayerSize>& sizes = options.sizes;
  for (int64_t layer = 0; shapes.has_layer(layer); ++layer) {
    LayerSize& size = sizes.emplace_back(layer_size(shapes, layer, architecture, saved, hints));
    if (architecture == Architecture::GAT && shapes.has_two_projections(layer))
      size.share_weights = false;
    if (architecture == Architecture::GATv2 &&
        !(shapes.size(layer, {"lin_l.weight"}, 0) && shapes.size(layer, {"lin_r.weight"}, 0)))
      size.share_weights = true;
  }
  // With more layers asked for, loading lists their tensors as missing.
  if (hints.layers > std::ssize(sizes) && hints.layers < 2 * std::ssize(sizes) + 2)
    sizes.resize(*hints.layers, sizes.back());
  read_stack_options(architecture, shapes, hints, options);
  if (architecture == shapes.architecture()) {
    check_hint(hints.layers, std::ssize(sizes), "layers");
    if (!options.pooling && !options.jk)
      check_hint(hints.out_heads, sizes.back().heads, "output heads");
    if (sizes.size() > 1) {
      check_hint(hints.hidden, sizes.front().channels, "hidden channels for each head");
      check_hint(hints.heads, sizes.front().heads, "heads");
    }
  }
  return std::make_unique<ConvStack>(
      architecture, shapes.projection(0, 1).value_or(1),
      shapes.pooled_outputs().value_or(shapes.joined(0).value_or(sizes.back().width())), options);
}

}  // namespace edgefuse::detail
