#pragma once

#include <cstdint>

#include <edgefuse/datasets/dataset.h>

namespace edgefuse {

/// The defaults are Cora's shape. Pubmed's is {.nodes = 19717, .edges = 88648, .features = 500,
/// .nonzeros_per_row = 50, .classes = 3, .train = 60}.
struct CitationOptions {
  int64_t nodes = 2708;
  int64_t edges = 10556;  ///< Directed, so an even number: each link counts in both directions.
  int64_t features = 1433;
  double nonzeros_per_row = 49216.0 / 2708;  ///< The mean.
  int64_t classes = 7;
  int64_t train = 140;  ///< Shared evenly among the classes.
  int64_t val = 500;
  int64_t test = 1000;
  uint64_t seed = 0;
};

/// A made-up citation graph, about as hard to learn as Cora. Papers mostly cite their own class, a
/// few are cited very often, and each class favours some words. Feature rows sum to 1. There are no
/// loops or duplicate edges. The result depends on the options alone.
Dataset citation_graph(const CitationOptions& options = {});

/// The defaults are the size, largest degree and split of ogbn-arxiv.
struct PowerLawOptions {
  int64_t nodes = 169'343;
  int64_t pairs = 1'166'243;  ///< Each becomes an edge in both directions, unless it is a loop.
  int64_t features = 128;
  int64_t classes = 40;
  double skew = 2.32;  ///< An endpoint's rank is nodes × uniform^skew: 1 is even, more makes hubs.
  double train_share = 0.54;
  double val_share = 0.18;  ///< The remaining nodes are the test set.
  uint64_t seed = 0;
};

/// Normal features and random labels on a heavy-tailed graph: for timing, not for accuracy.
/// Duplicate edges are kept.
Dataset power_law_graph(const PowerLawOptions& options);

}  // namespace edgefuse
