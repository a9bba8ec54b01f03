#pragma once

// Each file appears whole or not at all. In CSV, text that a spreadsheet would run as a formula
// gets an apostrophe before it. A model's values are written a few rows at a time; if one is not
// finite, that is an error, and nothing is written.

#include <filesystem>
#include <vector>

#include <edgefuse/datasets/dataset.h>

namespace edgefuse {

/// As HDF5, which load_dataset() and h5py read.
void save_dataset(const Dataset& data, const std::filesystem::path& path);

/// What save_predictions() may do besides.
struct PredictionOptions {
  /// Of two classes, it predicts the second where its probability reaches this.
  std::optional<double> threshold;
  /// The same nodes or graphs, with labels. Each row then ends in its `label` and its `split`.
  const Dataset* truth = nullptr;
};

/// CSV with a row for each node, graph or pair: its id, the prediction, and unless the task is
/// regression each class's probability. `outputs` are a model's, for the task and classes of
/// `data`. Of typed tables, only the labelled type has rows.
void save_predictions(const Dataset& data, const Tensor& outputs, const std::filesystem::path& path,
                      const PredictionOptions& options = {});

/// A row for each node, graph or pair: as CSV with their ids if the name ends in .csv, else as
/// .npy.
void save_outputs(const Dataset& data, const Tensor& outputs, const std::filesystem::path& path);
/// The same with a row for each node, whatever the task.
void save_node_values(const Dataset& data, const Tensor& values, const std::filesystem::path& path);

/// CSV of source, rank from 1, target and score, from the three tensors of recommend().
void save_recommendations(const Dataset& data, const Tensor& sources, const Tensor& targets,
                          const Tensor& scores, const std::filesystem::path& path);

/// CSV of layer, source, target, head and weight, from [edges, heads] of weights for each layer.
void save_attention(const Dataset& data, const std::vector<Edges>& layers,
                    const std::filesystem::path& path);

}  // namespace edgefuse
