#include "layers/cases.h"

#include <edgefuse/core/graph/edge_values.h>
#include <edgefuse/serving.h>

namespace edgefuse::testing {
namespace {

using Cases = std::map<std::string, LayerCase>;
using In = const LayerInputs&;
using Tensors = std::vector<Tensor>;

template <class Layer, class Call>
LayerCase with(Layer* layer, Call call) {
  return {std::shared_ptr<Module>(layer), [=](In in) { return Tensors{call(*layer, in)}; }};
}

NodeFeatures features_of(In in) {
  return in.graph.bipartite() ? NodeFeatures(in["x"], in["x_target"]) : in["x"];
}

LayerCase on_graph(AttentionConv* layer) {
  return with(layer, [](AttentionConv& conv, In in) {
    const auto [out, edges, weights] = conv.attend(features_of(in), in.graph, in["edge_values"]);
    return Tensors{out, weights, edges.edge_index().to(out.dtype())};
  });
}

LayerCase on_graph(Conv* layer) {
  return with(layer,
              [](Conv& conv, In in) { return conv(features_of(in), in.graph, in["edge_values"]); });
}

// As fit() calls a model.
LayerCase on_graph(Module* layer) {
  return with(layer, [](Module& model, In in) {
    const detail::OptionalEdgeValues of_the_data(in["edge_values"], in["edge_values"]);
    return model(in["x"], in.graph, in["edge_values"], in["edge_values"], in.batch);
  });
}

LayerCase on_nodes(Module* layer) {
  return with(layer, [](Module& module, In in) { return module(in["x"], in.batch); });
}

LayerCase evaluating(LayerCase given) {
  given.layer->eval();
  return given;
}

std::unique_ptr<Module> plain_mlp(const std::vector<int64_t>& widths) {
  return mlp(widths, {.norm = Norm::None});
}

Cases attention_cases() {
  const InChannels pair{3, 2};
  return {
      {"gat", on_graph(new GATConv(3, 2, {.heads = 2}))},
      {"gat_mean_edges_residual",
       on_graph(new GATConv(
           3, 3,
           {.heads = 2, .concat = false, .negative_slope = 0.1, .edge_dim = 2, .residual = true}))},
      {"gat_filled_loops",
       on_graph(new GATConv(3, 2, {.edge_dim = 1, .fill_value = 0.5, .bias = false}))},
      {"gat_bipartite",
       on_graph(new GATConv(pair, 2, {.heads = 2, .add_self_loops = false, .edge_dim = 2}))},
      {"gat_featureless_targets",
       on_graph(new GATConv(3, 2, {.heads = 2, .add_self_loops = false}))},
      {"gatv2", on_graph(new GATv2Conv(3, 2, {.heads = 2}))},
      {"gatv2_shared_edges", on_graph(new GATv2Conv(3, 2,
                                                    {.heads = 2,
                                                     .concat = false,
                                                     .edge_dim = 2,
                                                     .fill_value = Aggregation::Max,
                                                     .share_weights = true,
                                                     .residual = true}))},
      {"transformer", on_graph(new TransformerConv(3, 2, {.heads = 2}))},
      {"transformer_gated_bipartite",
       on_graph(new TransformerConv(pair, 2,
                                    {.heads = 2, .concat = false, .beta = true, .edge_dim = 2}))},
      {"gat_stack",
       on_graph(new GAT(
           3, 2,
           {.hidden = 2, .heads = 2, .out_heads = 3, .dropout = 0, .activate_output = true}))}};
}

Cases spectral_cases() {
  const auto gcn2 = [](const GCN2ConvOptions& options) {
    return with(new GCN2Conv(3, 0.2, options), [](GCN2Conv& conv, In in) {
      return conv(in["x"], in["x_0"], in.graph, in["edge_values"]);
    });
  };
  return {
      {"gcn", on_graph(new GCNConv(3, 2))},
      {"gcn_weights_improved", on_graph(new GCNConv(3, 2, {.improved = true, .bias = false}))},
      {"gcn_weights_no_loops", on_graph(new GCNConv(3, 2, {.add_self_loops = false}))},
      {"gcn_weights_unnormalized", on_graph(new GCNConv(3, 2, {.normalize = false}))},
      {"gcn_stack", on_graph(new GCN(3, 2, {.hidden = 4, .dropout = 0}))},
      {"sgc", on_graph(new SGConv(3, 2, {.hops = 2}))},
      {"appnp", on_graph(new APPNP(3, 0.1))},
      {"appnp_unnormalized", on_graph(new APPNP(2, 0.3, {.normalize = false}))},
      {"gcn2", gcn2({.theta = 0.5, .layer = 2})},
      {"gcn2_unshared", gcn2({.shared_weights = false, .add_self_loops = false})},
      {"cheb", on_graph(new ChebConv(3, 2, 3))},
      {"cheb_combinatorial",
       on_graph(new ChebConv(3, 2, 2, {.normalization = Laplacian::Combinatorial, .bias = false}))},
      {"cheb_random_walk",
       on_graph(
           new ChebConv(3, 2, 3, {.normalization = Laplacian::RandomWalk, .lambda_max = 1.5}))}};
}

Cases message_cases() {
  const InChannels pair{3, 2};
  const std::vector<int64_t> degrees{2, 1, 2, 1};
  const PNAConvOptions towers{.aggregators = {Aggregator::Sum, Aggregator::Var},
                              .scalers = {Scaler::Linear, Scaler::InverseLinear},
                              .towers = 2,
                              .pre_layers = 2,
                              .post_layers = 2,
                              .divide_input = true,
                              .act = Activation::ELU,
                              .train_norm = true};
  const auto nodes_and_edges = [](MeshGraphBlock& block, In in) {
    const auto [nodes, edges] = block.update({in["x"], in["edge_values"]}, in.graph);
    return Tensors{nodes, edges};
  };
  return {
      {"sage_mean", on_graph(new SAGEConv(3, 2))},
      {"sage_max_projected",
       on_graph(
           new SAGEConv(3, 2, {.aggr = Aggregation::Max, .normalize = true, .project = true}))},
      {"sage_sum_bipartite",
       on_graph(new SAGEConv(pair, 2, {.aggr = Aggregation::Sum, .bias = false}))},
      {"gin", on_graph(new GINConv(mlp({3, 4, 2}), {.train_eps = true}))},
      {"gine", on_graph(new GINEConv(plain_mlp({3, 2}), {.edge_dim = 2}))},
      {"gine_bipartite", on_graph(new GINEConv(plain_mlp({3, 2})))},
      {"graph_conv", on_graph(new GraphConv(3, 2))},
      {"graph_conv_mean_bipartite", on_graph(new GraphConv(pair, 2, {.aggr = Aggregation::Mean}))},
      {"edge_conv", on_graph(new EdgeConv(plain_mlp({6, 4, 2})))},
      {"pna", on_graph(new PNAConv(3, 2, degrees, {.edge_dim = 2}))},
      {"pna_towers", on_graph(new PNAConv(4, 4, degrees, towers))},
      {"rgcn", on_graph(new RGCNConv(3, 2, 5))},
      {"rgcn_bases", on_graph(new RGCNConv(3, 2, 4, {.num_bases = 2, .aggr = Aggregation::Sum}))},
      {"rgcn_blocks", on_graph(new RGCNConv(4, 2, 4, {.num_blocks = 2, .root_weight = false}))},
      {"nn_conv", on_graph(new NNConv(3, 2, plain_mlp({2, 3, 6})))},
      {"nn_conv_max_bipartite",
       on_graph(new NNConv(pair, 2, plain_mlp({2, 6}), {.aggr = Aggregation::Max}))},
      {"gated_graph_conv", on_graph(new GatedGraphConv(4, 2))},
      {"res_gated", on_graph(new ResGatedGraphConv(3, 2))},
      {"res_gated_edges", on_graph(new ResGatedGraphConv(pair, 2, {.edge_dim = 2}))},
      {"mesh_graph_block", with(new MeshGraphBlock(3, {.hidden_layers = 1}), nodes_and_edges)}};
}

Cases graphwise_cases() {
  const auto jump = [](Jump mode) {
    return with(new JumpingKnowledge(mode, 2, 3),
                [](JumpingKnowledge& join, In in) { return join({in["x"], in["y"], in["z"]}); });
  };
  const auto pool = [](auto function) {
    return with(new Module, [=](Module&, In in) { return function(in["x"], in.batch); });
  };
  return {{"gps",
           on_graph(new GPSConv(4, std::make_unique<GINEConv>(plain_mlp({4, 4})), {.heads = 2}))},
          {"gps_one_graph",
           on_graph(new GPSConv(4, nullptr, {.act = Activation::GELU, .norm = Norm::Layer}))},
          {"mlp", on_nodes(new MLP({3, 4, 2}, {.act = Activation::SiLU,
                                               .act_first = true,
                                               .norm = Norm::Graph,
                                               .plain_last = false}))},
          {"embedding", on_nodes(new Embedding(4, 2, {.padding_idx = 1}))},
          {"batch_norm", on_nodes(new BatchNorm(3))},
          {"batch_norm_cumulative",
           on_nodes(new BatchNorm(3, {.momentum = std::nullopt, .affine = false}))},
          {"batch_norm_eval", evaluating(on_nodes(new BatchNorm(3)))},
          {"layer_norm", on_nodes(new LayerNorm(3))},
          {"layer_norm_node", on_nodes(new LayerNorm(3, {.mode = LayerNormMode::Node}))},
          {"graph_norm", on_nodes(new GraphNorm(3))},
          {"jump_cat", jump(Jump::Cat)},
          {"jump_max", jump(Jump::Max)},
          {"jump_lstm", jump(Jump::LSTM)},
          {"add_pool", pool(global_add_pool)},
          {"mean_pool", pool(global_mean_pool)},
          {"max_pool", pool(global_max_pool)},
          {"attention_pool",
           on_nodes(new AttentionalAggregation(std::make_unique<Linear>(3, 1), plain_mlp({3, 2})))},
          {"set2set", on_nodes(new Set2Set(3, 2))}};
}

Tensors unstacked(const Tensor& state) {
  Tensors parts;
  for (int64_t i = 0; state.defined() && i < state.size(0); ++i)
    parts.push_back(state.select(0, i));
  return parts;
}

Tensors from_a_state(Recurrent& layer, In in) {
  const auto [out, state, cells] = layer.run(in["x"], {unstacked(in["h"]), unstacked(in["c"])});
  return state.cell.empty() ? Tensors{out, stack(state.hidden)}
                            : Tensors{out, stack(state.hidden), stack(state.cell)};
}

Cases sequence_cases() {
  const RecurrentOptions both{.num_layers = 2, .bidirectional = true};
  const auto cells = [](LSTM& lstm, In in) {
    const RecurrentOutput result = lstm.run(in["x"], {}, true);
    return Tensors{result.out, result.cells};
  };
  const auto across = [](MultiheadAttention& attention, In in) {
    const auto [out, weights] =
        attention.attend(in["x"], in["key"], in["value"],
                         {.key_padding_mask = in["padding"] > 0, .need_weights = true});
    return Tensors{out, weights};
  };
  const auto masked = [](MultiheadAttention& attention, In in) {
    const auto [out, weights] = attention.attend(
        in["x"], in["x"], in["x"],
        {.attn_mask = in["mask"], .need_weights = true, .average_attn_weights = false});
    return Tensors{out, weights};
  };
  const auto causal = [](MultiheadAttention& attention, In in) {
    return attention.attend(in["x"], in["x"], in["x"], {.is_causal = true}).out;
  };
  return {{"gru", with(new GRU(3, 2, both), from_a_state)},
          {"lstm", with(new LSTM(3, 2, both), from_a_state)},
          {"lstm_cells", with(new LSTM(3, 2, {.bias = false, .batch_first = true}), cells)},
          {"attention", with(new MultiheadAttention(4, 2, {.kdim = 3, .vdim = 2}), across)},
          {"attention_masked_heads", with(new MultiheadAttention(4, 2, {.bias = false}), masked)},
          {"attention_low_memory",
           with(new MultiheadAttention(2, 2, {.batch_first = true, .low_memory = true}), causal)}};
}

Cases activation_cases() {
  const auto on = [](Module* layer) {
    return evaluating(with(layer, [](Module& f, In in) {
      return Tensors{f(in["x"]), f(in["x"]).flatten().slice(0, 1, 11)};
    }));
  };
  return {{"relu6", on(new ReLU6)},
          {"hardtanh", on(new Hardtanh(-0.5, 3))},
          {"threshold", on(new Threshold(0.25, -2))},
          {"rrelu", on(new RReLU)},
          {"hardsigmoid", on(new Hardsigmoid)},
          {"hardshrink", on(new Hardshrink)},
          {"softshrink", on(new Softshrink)},
          {"softplus", on(new Softplus(2, 5))},
          {"gelu", on(new GELU)},
          {"gelu_tanh", on(new GELU(true))},
          {"silu", on(new SiLU)},
          {"prelu", on(new PReLU(3))},
          {"softmax", on(new Softmax(0))},
          {"log_softmax", on(new LogSoftmax(1))},
          {"softmin", on(new Softmin(-1))},
          {"softmax2d", on(new Softmax2d)}};
}

Cases research_cases() {
  const auto pooling = [](TopKPooling* layer) {
    return with(layer, [](TopKPooling& pool, In in) {
      const auto [x, graph, values, batch, perm, score] =
          pool(in["x"], in.graph, in["edge_values"], in.batch);
      return Tensors{x,
                     graph.edge_index().to(x.dtype()),
                     values,
                     batch.index().to(x.dtype()),
                     perm.to(x.dtype()),
                     score};
    });
  };
  const auto block = [](Block kind) {
    return on_graph(new DeepGCNLayer(
        std::make_unique<GENConv>(3, 3, GENConvOptions{.norm = Norm::None}),
        std::make_unique<LayerNorm>(3, LayerNormOptions{.mode = LayerNormMode::Node}),
        {.block = kind}));
  };
  const auto several = [] {
    auto* all = new MultiAggregation({Aggregator::Max, Aggregator::Std});
    all->add<SoftmaxAggregation>(1, true, 3);
    return all;
  };
  const GENConvOptions power{.aggr = GENAggregation::PowerMean,
                             .learn_p = true,
                             .msg_norm = true,
                             .learn_msg_scale = true,
                             .norm = Norm::Layer,
                             .bias = true};
  return {
      {"gen", on_graph(new GENConv(3, 2, {.learn_t = true, .edge_dim = 3}))},
      {"gen_power", on_graph(new GENConv(3, 3, power))},
      {"deep_res_plus", block(Block::ResPlus)},
      {"deep_dense", block(Block::Dense)},
      {"lg", on_graph(new LGConv)},
      {"tag", on_graph(new TAGConv(3, 2, {.hops = 2}))},
      {"cg", on_graph(new CGConv(3, {.edge_dim = 2, .batch_norm = true}))},
      {"point_net",
       with(new PointNetConv(plain_mlp({5, 4}), plain_mlp({4, 2})),
            [](PointNetConv& conv, In in) { return conv(in["x"], in["pos"], in.graph); })},
      {"aggr_power_mean", on_nodes(new PowerMeanAggregation(2.5))},
      {"aggr_multi", on_nodes(several())},
      {"instance_norm",
       on_nodes(new InstanceNorm(3, {.affine = true, .track_running_stats = true}))},
      {"pair_norm", on_nodes(new PairNorm({.scale = 2}))},
      {"top_k", pooling(new TopKPooling(3, {.ratio = 0.6, .multiplier = 2}))},
      {"sag_min_score", pooling(new SAGPooling(3, {.min_score = 0.15}))},
      {"pyg_gcn",
       on_graph(new GCN(3, 2, {.hidden = 4, .dropout = 0, .norm = Norm::Batch, .jk = Jump::Cat}))},
      {"pyg_gat", on_graph(new GAT(3, 2,
                                   {.hidden = 2,
                                    .heads = 2,
                                    .out_heads = 2,
                                    .dropout = 0,
                                    .activation = Activation::ReLU,
                                    .norm = Norm::Layer,
                                    .residual = true}))},
      {"pyg_sage", on_graph(new GraphSAGE(
                       3, 2, {.hidden = 3, .dropout = 0, .norm = Norm::Graph, .jk = Jump::Max}))},
      {"pyg_gin", on_graph(new GIN(3, 2, {.hidden = 4, .dropout = 0, .norm = Norm::None}))}};
}

}  // namespace

Cases layer_cases() {
  Cases all;
  for (const auto group : {attention_cases, spectral_cases, message_cases, graphwise_cases,
                           sequence_cases, activation_cases, research_cases, typed_cases})
    all.merge(group());
  return all;
}

}  // namespace edgefuse::testing
