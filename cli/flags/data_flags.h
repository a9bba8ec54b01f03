#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <edgefuse/datasets/typed_tables.h>

namespace edgefuse::cli {

/// The flags that name the data, and say how to read it.
struct DataFlags {
  std::string dataset;
  /// Each a file, or TYPE=FILE.
  std::vector<std::string> nodes, edges;
  std::optional<bool> reverse_relations;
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

  /// Those of `nodes` and `edges`.
  std::vector<std::string> table_files() const;

 private:
  Dataset read_tables(const LoadOptions& asked) const;
  LoadOptions over(LoadOptions usual) const;
  Dataset read(const LoadOptions& usual) const;
  void warn_of_other_split(const Dataset& data) const;
};

}  // namespace edgefuse::cli
