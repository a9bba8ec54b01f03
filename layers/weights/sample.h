#pragma once

#include <filesystem>

#include <edgefuse/layers/models/models.h>

namespace edgefuse::detail {

/// An input of a model from elsewhere, and the output that it gave there.
struct Sample {
  Tensor x;
  Graph graph;
  Tensor edge_weight, edge_attr;  ///< May be undefined.
  Tensor output;
};

/// The share of the largest output by which a model may differ from a sample.
inline constexpr double kSampleTolerance = 1e-4;

Sample read_sample(const std::filesystem::path& path);

/// The largest magnitude, with NaN as infinite.
double largest_magnitude(const Tensor& values);

/// What the model gives for it. Throws if that has another shape than the sample's output.
Tensor run_on(ConvStack& model, const Sample& sample);

}  // namespace edgefuse::detail
