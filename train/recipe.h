#pragma once

#include <string_view>

#include <edgefuse/datasets/dataset.h>
#include <edgefuse/layers/models/models.h>
#include <edgefuse/train/optim/adam.h>

namespace edgefuse {

/// A built-in model, and the settings to train it with.
struct Recipe {
  Architecture architecture = Architecture::GAT;
  ModelOptions model;  ///< build() adds what follows from the data.
  AdamOptions adam;    ///< For the caller's optimiser: build() does not read it.
  /// For a link task: the width of what the model gives for a node.
  int64_t embedding = 64;

  /// A new model for this data, on the CPU. If it can, it reads the data's edge features; for
  /// regression, its outputs start at the scale of the training labels. Unless input_dropout is
  /// set, features with under ten non-zeros a row get none.
  std::unique_ptr<Module> build(const Dataset& data) const;
};

/// For labels on nodes: the settings of APPNP's and SGC's own papers, of the GAT paper for a model
/// with attention, and else of the GCN paper. Only GAT's depend on the data set: Pubmed has its
/// own, and any other name gets Cora's.
Recipe paper_recipe(Architecture architecture, std::string_view dataset_name);

/// That; or for labels on graphs, or for links, the settings of PyG's examples. Typed
/// tables get a wider model with little dropout.
Recipe usual_recipe(Architecture architecture, const Dataset& data);

}  // namespace edgefuse
