#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <edgefuse/datasets/dataset.h>

namespace edgefuse::cli {

/// The flags that name the data, and say how to read it.
struct DataFlags {
  std::string dataset, nodes, edges;
  /// As far as the flags set them.
  LoadOptions options;
  std::optional<bool> scale_features;
  std::optional<int64_t> split_seed;
  std::vector<double> split;

  /// The data that was named, or else Cora, on the CPU. What the flags leave open comes from
  /// `usual`.
  Dataset load(const LoadOptions& usual = {}) const;
  /// The same as a link task if that is asked for, or with a random split if it has labels and
  /// none.
  Dataset load_to_train(const LoadOptions& usual, bool needs_split = true) const;

 private:
  LoadOptions over(LoadOptions usual) const;
  Dataset read(const LoadOptions& usual) const;
  void warn_of_other_split(const Dataset& data) const;
};

}  // namespace edgefuse::cli
