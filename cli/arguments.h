#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <edgefuse/compile/options.h>
#include <edgefuse/datasets/dataset.h>
#include <edgefuse/profile/profile.h>
#include <edgefuse/profile/suite.h>
#include <edgefuse/train/recipe.h>

// What the flags said, and the library's settings that they stand for.

namespace edgefuse::cli {

/// The words that a flag accepts, and their meanings.
template <class T>
using Choices = std::vector<std::pair<std::string, T>>;

const Choices<Architecture>& architectures();

/// Each value under the name that the library gives it.
template <class T>
Choices<T> named(std::initializer_list<T> values) {
  Choices<T> choices;
  for (const T value : values) choices.emplace_back(to_string(value), value);
  return choices;
}

/// The word for `value`.
template <class T>
std::string name_of(T value, const Choices<T>& choices) {
  for (const auto& [name, meaning] : choices) {
    if (meaning == value) return name;
  }
  return "unknown";
}

/// Prints one warning if `device` will not use every precision that was asked for.
void warn_of_ignored_precisions(Device device, const std::vector<Precision>& asked);

struct DataFlags {
  std::string dataset;
  std::string data_dir;
  std::optional<bool> normalize_features;
  bool undirected = false;

  /// The data set, or Cora if none was named, on the CPU.
  Dataset load() const;
};

struct ModelFlags {
  Architecture architecture = Architecture::GAT;
  std::optional<int64_t> layers, hidden, heads, out_heads;
  std::optional<double> dropout, lr, weight_decay;
  bool activate_output = false;

  /// The paper's settings, changed by the flags that were given.
  Recipe recipe(const Dataset& data) const;
};

enum class DeviceChoice : uint8_t { Auto, Cpu, Cuda };

struct RunFlags {
  DeviceChoice device = DeviceChoice::Auto;
  CompileOptions compile;
  bool clear_cache = false;
  Precision precision = Precision::Fp32;
  int64_t seed = 0;
  std::optional<int> threads;

  Mode mode() const { return compile.disable ? Mode::Eager : compile.mode; }
  /// Applies the precision and the thread limit, clears the cache if asked, and returns the device.
  Device start() const;
};

struct TrainFlags {
  std::optional<int64_t> epochs, patience;
  int64_t runs = 1;
};

struct BenchFlags {
  std::vector<std::string> only{"cora-gcn", "cora-gat", "pubmed-gat"};
  SuiteOptions suite;
  std::optional<bool> capture, compare;
  std::vector<std::string> reports;
  std::string step_times;
};

struct ProfileFlags {
  std::string workload;
  int64_t steps = 10;
  bool inference = false;
  bool nvtx = false;
  AverageOptions table{.group_by = GroupBy::Shapes};
  std::string trace, tensorboard, stacks;
};

struct Arguments {
  DataFlags data;
  ModelFlags model;
  RunFlags run;
  TrainFlags train;
  BenchFlags bench;
  ProfileFlags profile;
  std::string graphs_dir;
  bool json = false;

  /// What the data and model flags describe.
  SuiteModel own_model() const;
  SuiteModel workload(const std::string& name) const;
};

}  // namespace edgefuse::cli
