#include <edgefuse/train/recipe.h>

namespace edgefuse {

std::unique_ptr<Module> Recipe::build(const Dataset& data) const {
  return std::make_unique<ConvStack>(architecture, data.num_features(), data.num_classes(), model);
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
