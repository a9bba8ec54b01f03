#pragma once

#include <cstdint>

#include <edgefuse/datasets/dataset.h>

namespace edgefuse {

/// The defaults are Cora's shape. Pubmed's is {.nodes = 19717, .edges = 88648, .features = 500,
/// .nonzeros_per_row = 50, .classes = 3, .train = 60}.
struct CitationOptions {
  int64_t nodes = 2708;     ///< Papers.
  int64_t edges = 10556;    ///< Directed, so an even number: each link counts in both directions.
  int64_t features = 1433;  ///< Words in the vocabulary.
  double nonzeros_per_row = 49216.0 / 2708;  ///< The mean count of words in a paper.
  int64_t classes = 7;                       ///< Of uneven sizes.
  int64_t train = 140;                       ///< The first nodes, shared evenly among the classes.
  int64_t val = 500;                         ///< The nodes that follow those.
  int64_t test = 1000;                       ///< The last nodes.
  uint64_t seed = 0;                         ///< manual_seed() has no effect here.
};

/// A made-up citation graph, about as hard to learn as Cora. Papers mostly cite their own class, a
/// few are cited very often, and each class favours some words. Feature rows sum to 1. There are no
/// loops or duplicate edges. The result depends on the options alone.
Dataset citation_graph(const CitationOptions& options = {});

/// The defaults are the size, largest degree and split of ogbn-arxiv.
struct PowerLawOptions {
  int64_t nodes = 169'343;    ///< Some may get no edge.
  int64_t pairs = 1'166'243;  ///< Each becomes an edge in both directions, unless it is a loop.
  int64_t features = 128;     ///< Of each node.
  int64_t classes = 40;       ///< All equally likely.
  double skew = 2.32;  ///< An endpoint's rank is nodes × uniform^skew: 1 is even, more makes hubs.
  double train_share = 0.54;  ///< Each node's chance, so the sizes are not exact.
  double val_share = 0.18;    ///< The remaining nodes are the test set.
  uint64_t seed = 0;          ///< manual_seed() has no effect here.
};

/// Normal features and random labels on a heavy-tailed graph: for timing, not for accuracy.
/// Duplicate edges are kept.
Dataset power_law_graph(const PowerLawOptions& options);

}  // namespace edgefuse
