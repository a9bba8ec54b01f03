#pragma once

#include <cstdint>

#include <edgefuse/core/tensor.h>

namespace edgefuse {

/// The width of a convolution's input: one number, or {source, target} for a bipartite graph.
struct InChannels {
  // NOLINTNEXTLINE(google-explicit-constructor): converting is the purpose.
  InChannels(int64_t channels) : source(channels), target(channels) {}
  InChannels(int64_t of_sources, int64_t of_targets)
      : source(of_sources), target(of_targets), is_pair(true) {}

  int64_t source;
  int64_t target;
  bool is_pair = false;
};

/// A convolution's input: one [nodes, channels] matrix, or {source, target} for a bipartite graph.
/// Many layers accept an undefined target, for targets that have no features.
struct NodeFeatures {
  // NOLINTNEXTLINE(google-explicit-constructor): converting is the purpose.
  NodeFeatures(const Tensor& x) : source(x), target(x) {}
  NodeFeatures(Tensor of_sources, Tensor of_targets)
      : source(std::move(of_sources)), target(std::move(of_targets)), is_pair(true) {}

  Tensor source;
  Tensor target;
  bool is_pair = false;
};

namespace detail {
/// Throws, in the name of `layer`, unless the features are matrices of the widths in `expected`.
/// A width of 0 stands for any.
void check_features(const char* layer, const NodeFeatures& x, const InChannels& expected);
}  // namespace detail

}  // namespace edgefuse
