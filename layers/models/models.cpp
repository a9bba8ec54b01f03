#include <string>

#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/autograd/sparse_grad.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/export/exported_model.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/graph/edge_values.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/random.h>
#include <edgefuse/layers/attention/gat_conv.h>
#include <edgefuse/layers/attention/gatv2_conv.h>
#include <edgefuse/layers/attention/transformer_conv.h>
#include <edgefuse/layers/checks.h>
#include <edgefuse/layers/conv/gine_conv.h>
#include <edgefuse/layers/conv/sage_conv.h>
#include <edgefuse/layers/linear.h>
#include <edgefuse/layers/mlp.h>
#include <edgefuse/layers/models/layer_options.h>
#include <edgefuse/layers/models/light_gcn.h>
#include <edgefuse/layers/models/model_traits.h>
#include <edgefuse/layers/models/models.h>
#include <edgefuse/layers/spectral/appnp.h>
#include <edgefuse/layers/spectral/gcn_conv.h>
#include <edgefuse/layers/spectral/sg_conv.h>

namespace edgefuse {

namespace {

constexpr int64_t kMostLayers = 10'000;
constexpr int64_t kFewestFeaturesToDrop = 64;

std::vector<LayerSize> sizes_of(Architecture architecture, const ModelOptions& options,
                                int64_t out_channels) {
  if (!options.sizes.empty()) return options.sizes;
  detail::at_least(1, options.hidden, "a model's hidden size");
  detail::at_least(1, options.heads, "a model's heads");
  detail::at_least(1, options.out_heads, "a model's output heads");
  detail::at_least(1, options.layers, "a model's layers");

  if (options.layers > kMostLayers)
    fail("a model has at most {} layers, not {}", kMostLayers, options.layers);
  std::vector<LayerSize> sizes(architecture == Architecture::SGC ? 1 : options.layers,
                               {options.hidden, options.heads});
  if (!options.pooling && !options.jk) sizes.back() = {out_channels, options.out_heads, false};
  return sizes;
}

// With what was left unset filled in.
ModelOptions settled(Architecture architecture, int64_t in_channels, ModelOptions options) {
  detail::probability(options.dropout, "a model's dropout");
  options.input_dropout = detail::probability(
      options.input_dropout.value_or(in_channels >= kFewestFeaturesToDrop ? options.dropout : 0),
      "a model's input dropout");
  detail::check_layer_options(architecture, options);
  const std::string name = to_string(architecture);
  if (!detail::reads_edge_features(architecture) && options.edge_dim > 0)
    fail("{} has no attention, so it cannot read edge features", name);
  if (!detail::reads_edge_weights(architecture) && options.needs_edge_weights)
    fail("{} does not read edge weights, so it cannot need them", name);
  if (architecture == Architecture::GINE && options.edge_dim == 0)
    fail("gine needs edge features; gin does not");
  if ((options.pooling || options.jk) && options.out_heads > 1)
    fail(
        "a model that pools, or has jumping knowledge, has only hidden layers, and so no output "
        "heads");
  if (!options.activation)
    options.activation = detail::has_attention(architecture) ? Activation::ELU : Activation::ReLU;
  if (architecture == Architecture::APPNP || architecture == Architecture::SGC) {
    if (options.jk) fail("{} has no layers for jumping knowledge to join", name);
    if (architecture == Architecture::SGC &&
        (options.residual || (options.norm > Norm::None && !options.pooling)))
      fail("sgc has one layer, and so no norm or residual between layers");
    options.hops = options.hops.value_or(architecture == Architecture::SGC ? options.layers : 10);
    if (options.hops > kMostLayers)
      fail("a model has at most {} hops, not {}", kMostLayers, *options.hops);
  } else if (options.hops) {
    fail("{} reaches one hop a layer: only appnp and sgc take a number of hops", name);
  }
  return options;
}

}  // namespace

std::string to_string(Architecture architecture) {
  constexpr const char* kNames[] = {"gat",  "gcn", "gatv2",    "transformer",
                                    "sage", "gin", "gine",     "appnp",
                                    "sgc",  "mlp", "lightgcn", "exported"};
  return kNames[static_cast<size_t>(architecture)];
}

std::string to_string(Aggregation aggregation) {
  constexpr const char* kNames[] = {"sum", "mean", "max", "min"};
  return kNames[static_cast<size_t>(aggregation)];
}

ConvStack::ConvStack(Architecture architecture, int64_t in_channels, int64_t out_channels,
                     const ModelOptions& options)
    : architecture_(architecture),
      in_channels_(in_channels),
      out_channels_(out_channels),
      options_(settled(architecture, in_channels, options)),
      trains_only_with_weights_(options.needs_edge_weights) {
  detail::at_least(1, in_channels, "a model's input features");
  detail::at_least(1, out_channels, "a model's outputs");
  if (architecture == Architecture::LightGCN) {
    detail::check_light_gcn_options(in_channels, options);
    const int64_t terms = std::ssize(sizes_of(architecture, options, out_channels)) + 1;
    embedding_ = parameter("embedding.weight", glorot({options.embeddings, out_channels}));
    detail::allow_sparse_grad(embedding_);
    alpha_ = buffer("alpha", ones({terms}) / terms);
    return;
  }
  int64_t width = in_channels;
  int64_t all_widths = 0;
  const std::vector<LayerSize> sizes = sizes_of(architecture, options, out_channels);
  for (const LayerSize& size : sizes) {
    if (!detail::has_attention(architecture) && std::max(size.heads, options.heads) > 1)
      fail("{} has no attention, so it cannot have several heads", to_string(architecture));
    layers_.push_back(&add_layer(width, size));
    width = size.width();
    all_widths += width;
    if (layers_.size() < sizes.size() || options.jk || options.pooling)
      norms_.push_back(options.norm > Norm::None ? &child("norms." + std::to_string(norms_.size()),
                                                          make_norm(*options.norm, width))
                                                 : nullptr);
  }
  if (options.jk) {
    jump_ = &child<JumpingKnowledge>("jk", *options.jk, width, num_layers());
    const int64_t joined = options.jk == Jump::Cat ? all_widths : width;
    if (!options.pooling) width = out_channels;
    lin_ = &child<Linear>("lin", joined, width);
  }
  if (architecture == Architecture::APPNP)
    propagation_ = &child<APPNP>("prop", *options_.hops, options.alpha);
  if (options.pooling) {
    head_ = &child(
        "mlp", mlp({width, width, out_channels},
                   {.dropout = options.dropout, .act = *options_.activation, .norm = Norm::None}));
  } else if (width != out_channels) {
    fail("a model's last layer gives {} outputs, not {}", width, out_channels);
  }
  if (!options.scale_output) return;
  output_scale_ = buffer("output_scale", ones({1, out_channels}));
  output_shift_ = buffer("output_shift", zeros({1, out_channels}));
}

ConvStack::ConvStack(std::unique_ptr<ExportedModel> exported)
    : architecture_(Architecture::Exported),
      in_channels_(0),
      out_channels_(0),
      trains_only_with_weights_(true) {
  TensorDict inputs = exported->sample_inputs();
  const auto width_of = [&](const char* name) {
    const auto input = inputs.extract(name);
    return input && input.mapped().dim() == 2 ? input.mapped().size(1) : 0;
  };
  in_channels_ = width_of("x");
  options_.edge_dim = width_of("edge_attr");
  options_.needs_edge_weights = inputs.erase("edge_weight") > 0;
  const Tensor output = exported->sample_outputs().begin()->second;
  const bool is_plain = in_channels_ > 0 && inputs.size() == 1 && inputs.contains("edge_index") &&
                        exported->sample_outputs().size() == 1 &&
                        (output.dim() == 1 || output.dim() == 2) &&
                        output.size(0) == exported->sample_inputs().at("x").size(0);
  if (is_plain) out_channels_ = output.dim() == 2 ? output.size(1) : 1;
  if (!is_plain) in_channels_ = 0;
  exported_ = exported.get();
  child("exported", std::move(exported));
  eval();
}

ExportedModel& ConvStack::exported() const {
  if (exported_ == nullptr)
    fail("exported: this model is {}, and holds no exported program", to_string(architecture_));
  return *exported_;
}

Module& ConvStack::add_layer(int64_t in_channels, const LayerSize& size) {
  const bool is_linear = architecture_ == Architecture::MLP || architecture_ == Architecture::APPNP;
  const std::string name = (is_linear ? "lins." : "convs.") + std::to_string(layers_.size());
  const auto network = [&] {
    return mlp({in_channels, options_.norm ? size.channels : options_.hidden, size.channels},
               {.act = *options_.activation, .norm = options_.norm.value_or(Norm::Batch)});
  };
  const auto attention = [&]<class Options>(Options options) {
    options.heads = size.heads;
    options.concat = size.concat;
    options.dropout = dropout_for(layers_.empty());
    options.edge_dim = options_.edge_dim;
    if constexpr (requires { options.residual; }) options.residual = options_.residual;
    return options;
  };
  const auto [aggr, add_self_loops, normalize, negative_slope] =
      detail::layer_options(architecture_, options_);
  switch (architecture_) {
    case Architecture::GCN:
      return child<GCNConv>(
          name, in_channels, size.channels,
          GCNConvOptions{.add_self_loops = add_self_loops, .normalize = normalize});
    case Architecture::GAT:
      return child<GATConv>(
          name, size.share_weights == false ? InChannels(in_channels, in_channels) : in_channels,
          size.channels,
          attention(
              GATConvOptions{.negative_slope = negative_slope, .add_self_loops = add_self_loops}));
    case Architecture::GATv2:
      return child<GATv2Conv>(
          name, in_channels, size.channels,
          attention(GATv2ConvOptions{.negative_slope = negative_slope,
                                     .add_self_loops = add_self_loops,
                                     .share_weights = size.share_weights == true}));
    case Architecture::Transformer:
      return child<TransformerConv>(name, in_channels, size.channels,
                                    attention(TransformerConvOptions()));
    case Architecture::SAGE:
      return child<SAGEConv>(name, in_channels, size.channels,
                             SAGEConvOptions{.aggr = aggr, .normalize = normalize});
    case Architecture::GIN:
      return child<GINConv>(name, network());
    case Architecture::GINE:
      return child<GINEConv>(name, network(), GINEConvOptions{.edge_dim = options_.edge_dim});
    case Architecture::SGC:
      return child<SGConv>(name, in_channels, size.channels, SGConvOptions{.hops = *options_.hops});
    case Architecture::APPNP:
    case Architecture::MLP:
      return child<Linear>(name, in_channels, size.channels);
    case Architecture::LightGCN:
    case Architecture::Exported:
      break;
  }
  fail("unknown architecture {}", static_cast<int>(architecture_));
}

// In the first layer, to drop an attention weight is to drop a neighbour's features.
double ConvStack::dropout_for(bool is_first_layer) const {
  if (options_.pooling) return 0;
  return is_first_layer ? *options_.input_dropout : options_.dropout;
}

void ConvStack::set_input_dropout(double p) {
  options_.input_dropout = detail::probability(p, "a model's input dropout");
  if (auto* first = layers_.empty() ? nullptr : dynamic_cast<AttentionConv*>(layers_.front()))
    first->set_dropout(dropout_for(true));
}

Tensor ConvStack::activate(const Tensor& x) const {
  return edgefuse::activate(x, *options_.activation);
}

Tensor ConvStack::after(size_t layer, const Tensor& input, const Tensor& output,
                        const Membership& batch) const {
  const bool has_its_own =
      architecture_ == Architecture::GAT || architecture_ == Architecture::GATv2;
  Tensor h = options_.residual && !has_its_own && input.size(1) == output.size(1) ? input + output
                                                                                  : output;
  if (!is_hidden(layer)) return h;
  return activate(norms_[layer] != nullptr ? (*norms_[layer])(h, batch) : h);
}

Tensor ConvStack::finish(const Tensor& output) const {
  const Tensor h = options_.activate_output ? activate(output) : output;
  return options_.scale_output ? h * output_scale_ + output_shift_ : h;
}

void ConvStack::note_trained_with_edge_weights() {
  if (detail::reads_edge_weights(architecture_)) options_.needs_edge_weights = true;
}

// The layers would do without them, and give other outputs than they were trained to.
void ConvStack::check_edge_values(const Tensor& weights, const Tensor& features) const {
  if (options_.needs_edge_weights && !weights.defined() &&
      (trains_only_with_weights_ || !training())) {
    fail(
        "this model needs edge weights, and gets none (in a Predictor, set .edge_weights = true). "
        "For edges that all weigh 1, give it ones");
  }
  if (options_.edge_dim > 0 && !features.defined() && !weights.defined()) {
    fail("this model needs edge features, and gets none (in a Predictor, set .edge_features = {})",
         options_.edge_dim);
  }
  if (architecture_ == Architecture::MLP) detail::refuse_unread("mlp", weights, features);
  if (embedding_.defined()) detail::refuse_unread("lightgcn", weights, features);
}

Tensor ConvStack::forward(const Tensor& x, const Graph& graph, const Tensor& edge_weight,
                          const Tensor& edge_attr, const Membership& batch) {
  check_edge_values(edge_weight, edge_attr);
  if (exported_ != nullptr) {
    const Tensor output = (*exported_)(x, graph, edge_weight, edge_attr, batch);
    return output.dim() == 1 ? output.unsqueeze(1) : output;
  }
  if (embedding_.defined()) return detail::light_gcn(embedding_, alpha_, x, graph);
  // A mask of bools is edge dropout, which evaluation goes without.
  if (edge_weight.defined() && edge_weight.dtype() != DType::Bool && grad_enabled() && training())
    note_trained_with_edge_weights();
  Tensor h = x;
  std::vector<Tensor> outputs;
  for (size_t i = 0; i < layers_.size(); ++i) {
    h = after(
        i, h,
        (*layers_[i])(dropout(h, dropout_for(i == 0), training()), graph, edge_weight, edge_attr),
        batch);
    if (jump_ != nullptr) outputs.push_back(h);
  }
  if (jump_ != nullptr) h = (*lin_)(dropout((*jump_)(outputs), dropout_for(false), training()));
  if (propagation_ != nullptr) h = (*propagation_)(h, graph, edge_weight, edge_attr);
  return finish(options_.pooling ? (*head_)(batch.reduce(h, *options_.pooling)) : h);
}

void detail::HopByHop::check(const ConvStack& model) {
  if (model.exported_ != nullptr) fail("an exported model cannot be taken apart into layers");
  if (model.options_.pooling) fail("a model of whole graphs cannot be run on parts of them");
  if (model.options_.jk || model.options_.norm > Norm::Batch)
    fail(
        "a model with jumping knowledge, or with a norm over whole graphs, cannot be run layer by "
        "layer on parts of a graph");
  if (model.options_.hops || model.embedding_.defined())
    fail("{} reaches several hops at once, so it needs the whole graph in one pass",
         to_string(model.architecture_));
}

void detail::HopByHop::check_edge_values(const ConvStack& model, const Tensor& edge_weight,
                                         const Tensor& edge_attr) {
  const OptionalEdgeValues of_the_data(edge_weight, edge_attr);
  model.check_edge_values(edge_weight, edge_attr);
}

Tensor detail::HopByHop::forward(ConvStack& model, int64_t layer, const Tensor& x,
                                 const Edges& edges, const Tensor& edge_attr) {
  check(model);
  if (layer < 0 || layer >= model.num_layers())
    fail("a model of {} layers has no layer {}", model.num_layers(), layer);
  const OptionalEdgeValues of_the_data(edges.values, edge_attr);
  Module& conv = *model.layers_[layer];
  auto* gcn = dynamic_cast<GCNConv*>(&conv);
  const Tensor h = dropout(x, model.dropout_for(layer == 0), model.training());
  const Tensor out =
      gcn != nullptr ? gcn->propagate(h, edges) : conv(h, edges.graph, edges.values, edge_attr);
  const Tensor next = model.after(layer, x, out, {});
  return model.is_hidden(layer) ? next : model.finish(next);
}

ConvStack::Insides ConvStack::inspect(const Tensor& x, const Graph& graph,
                                      const Tensor& edge_weight, const Tensor& edge_attr) {
  check_edge_values(edge_weight, edge_attr);
  if (exported_ != nullptr) fail("an exported model gives its outputs, and nothing from inside");
  if (embedding_.defined()) return {detail::light_gcn(embedding_, alpha_, x, graph)};
  Insides insides;
  Tensor h = x;
  std::vector<Tensor> outputs;
  for (Module* layer : layers_) {
    insides.embeddings = h;
    if (auto* conv = dynamic_cast<AttentionConv*>(layer)) {
      h = insides.attention
              .emplace_back(conv->attend(h, graph, conv->edge_input(edge_weight, edge_attr)))
              .out;
    } else {
      h = (*layer)(h, graph, edge_weight, edge_attr);
    }
    h = outputs.emplace_back(after(outputs.size(), insides.embeddings, h, {}));
  }
  if (jump_ != nullptr) h = insides.embeddings = (*jump_)(outputs);
  if (options_.pooling) insides.embeddings = jump_ != nullptr ? (*lin_)(h) : h;
  return insides;
}

}  // namespace edgefuse
