#include <algorithm>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/datasets/typed_tables.h>
#include <edgefuse/layers/models/model_traits.h>
#include <edgefuse/train/recipe.h>
#include <edgefuse/train/scoring/objective.h>

namespace edgefuse {
namespace {

// However wide one-hot columns make a row, dropout removes each of its few facts whole.
bool has_few_nonzeros_a_row(const Tensor& x) {
  constexpr int64_t kRowsLookedAt = 1024, kFewestNonzeros = 10;
  const Tensor rows = x.slice(0, 0, std::min(x.size(0), kRowsLookedAt));
  return ne(rows, 0).to(DType::Int32).sum().item<int64_t>() < kFewestNonzeros * rows.size(0);
}

}  // namespace

std::unique_ptr<Module> Recipe::build(const Dataset& data) const {
  ModelOptions options = model;
  if (detail::reads_edge_features(architecture) && data.edge_weight.defined()) options.edge_dim = 1;
  if (detail::reads_edge_features(architecture) && data.edge_attr.defined())
    options.edge_dim = data.edge_attr.size(1);
  options.needs_edge_weights =
      detail::reads_edge_weights(architecture) && data.edge_weight.defined();
  if (data.labels_graphs()) options.pooling = options.pooling.value_or(Aggregation::Sum);
  if (options.pooling && !data.labels_graphs())
    fail("pooling is for labels on whole graphs, which {} does not have", data.name);
  if (!options.input_dropout && has_few_nonzeros_a_row(data.x)) options.input_dropout = 0;
  if (architecture == Architecture::LightGCN && data.preprocessing.known_ids &&
      data.task == Task::Link)
    options.embeddings = std::ssize(*data.preprocessing.known_ids);
  options.scale_output = data.task == Task::Regression;
  auto built = std::make_unique<ConvStack>(architecture, data.num_features(),
                                           data.task == Task::Link ? embedding : data.num_classes(),
                                           options);
  if (options.scale_output) {
    const auto [mean, deviation] = detail::target_moments(data);
    for (const auto& [name, buffer] : built->named_buffers()) {
      if (name.starts_with("output_"))
        buffer.assign((name == "output_shift" ? mean : deviation).to(Device::cpu()));
    }
  }
  return built;
}

Recipe paper_recipe(Architecture architecture, std::string_view dataset_name) {
  if (architecture == Architecture::APPNP)
    return {architecture, {.hidden = 64, .dropout = 0.5}, {.lr = 0.01, .weight_decay = 5e-4}};
  if (architecture == Architecture::SGC)
    return {architecture, {.dropout = 0}, {.lr = 0.2, .weight_decay = 1.3e-5}};
  if (!detail::has_attention(architecture)) {
    return {architecture, {.hidden = 16, .dropout = 0.5}, {.lr = 0.01, .weight_decay = 5e-4}};
  }
  if (dataset_name.starts_with("pubmed")) {
    return {architecture,
            {.hidden = 8, .heads = 8, .out_heads = 8, .dropout = 0.6},
            {.lr = 0.01, .weight_decay = 1e-3}};
  }
  return {
      architecture, {.hidden = 8, .heads = 8, .dropout = 0.6}, {.lr = 0.005, .weight_decay = 5e-4}};
}

Recipe usual_recipe(Architecture architecture, const Dataset& data) {
  const int64_t heads = detail::has_attention(architecture) ? 4 : 1;
  if (architecture == Architecture::LightGCN)
    return {architecture, {.layers = 5, .dropout = 0}, {.lr = 0.02}};
  if (data.task == Task::Link)
    return {architecture, {.hidden = 128 / heads, .heads = heads, .dropout = 0}, {.lr = 0.01}};
  if (detail::is_typed(data))
    return {architecture,
            {.hidden = 64 / heads, .heads = heads, .dropout = 0.1, .input_dropout = 0},
            {.lr = 0.01, .weight_decay = 5e-4}};
  if (data.labels_graphs())
    return {architecture, {.hidden = 32 / heads, .heads = heads, .layers = 5}, {.lr = 0.01}};
  return paper_recipe(architecture, data.name);
}

}  // namespace edgefuse
