#pragma once

#include <string_view>

#include <edgefuse/datasets/dataset.h>
#include <edgefuse/layers/models.h>
#include <edgefuse/train/adam.h>

namespace edgefuse {

/// A built-in model, and the settings to train it with.
struct Recipe {
  Architecture architecture = Architecture::GAT;
  ModelOptions model;
  AdamOptions adam;

  /// A new model for this data, on the CPU. With attention, it reads the data's edge features; for
  /// regression, its outputs start at the scale of the training labels.
  std::unique_ptr<Module> build(const Dataset& data) const;
};

/// The GAT paper's settings for a model with attention, else the GCN paper's. Only GAT's depend on
/// the data set: Pubmed has its own, and any other name gets Cora's.
Recipe paper_recipe(Architecture architecture, std::string_view dataset_name);

}  // namespace edgefuse
