#include <edgefuse/train/objective.h>
#include <edgefuse/train/recipe.h>

namespace edgefuse {

std::unique_ptr<Module> Recipe::build(const Dataset& data) const {
  ModelOptions options = model;
  if (has_attention(architecture) && data.edge_weight.defined()) options.edge_dim = 1;
  if (has_attention(architecture) && data.edge_attr.defined())
    options.edge_dim = data.edge_attr.size(1);
  options.scale_output = data.task == Task::Regression;
  auto built =
      std::make_unique<ConvStack>(architecture, data.num_features(), data.num_classes(), options);
  if (options.scale_output) {
    const auto [mean, deviation] = detail::target_moments(data);
    for (const auto& [name, buffer] : built->named_buffers())
      buffer.assign((name == "output_shift" ? mean : deviation).to(Device::cpu()));
  }
  return built;
}

Recipe paper_recipe(Architecture architecture, std::string_view dataset_name) {
  if (!has_attention(architecture)) {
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

}  // namespace edgefuse
