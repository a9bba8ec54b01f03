#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <edgefuse/bench/suite.h>
#include <edgefuse/compile/options.h>
#include <edgefuse/datasets/dataset.h>
#include <edgefuse/layers/weights/sample.h>
#include <edgefuse/profile/profile.h>
#include <edgefuse/train/fit.h>
#include <edgefuse/train/recipe.h>

#include "flags/data_flags.h"

// What the flags said, and the library's settings that they stand for.

namespace edgefuse::cli {

/// The words that a flag accepts, and their meanings.
template <class T>
using Choices = std::vector<std::pair<std::string, T>>;

/// Each value under the name that the library gives it.
template <class T>
Choices<T> named(std::initializer_list<T> values) {
  Choices<T> choices;
  for (const T value : values) choices.emplace_back(to_string(value), value);
  return choices;
}

/// Prints one warning if `device` will not use every precision that was asked for.
void warn_of_ignored_precisions(Device device, const std::vector<Precision>& asked);

struct ModelFlags {
  std::optional<Architecture> architecture;
  std::optional<int64_t> layers, hidden, heads, out_heads, hops, embedding;
  std::optional<double> dropout, input_dropout, alpha, negative_slope, lr, weight_decay;
  std::optional<Aggregation> pooling, aggr;
  std::optional<Activation> activation;
  std::optional<Norm> norm;
  std::optional<Jump> jk;
  bool residual = false;
  std::optional<bool> add_self_loops, normalize, adamw;
  bool activate_output = false;

  /// The usual settings for this data, changed by the flags that were given.
  Recipe recipe(const Dataset& data) const;
  Recipe over(Recipe usual) const;
};

enum class DeviceChoice : uint8_t { Auto, Cpu, Cuda };

struct RunFlags {
  DeviceChoice device = DeviceChoice::Auto;
  CompileOptions compile;
  bool clear_cache = false;
  Precision precision = Precision::Fp32;
  std::optional<int64_t> seed;
  std::optional<int> threads;

  Mode mode() const { return compile.disable ? Mode::Eager : compile.mode; }
  /// These, with a checkpoint's settings in the place of the flags that were not `given`.
  RunFlags resuming(const Settings& saved, const std::set<std::string>& given) const;
  /// Applies the precision and the thread limit, clears the cache if asked, and returns the device.
  Device start() const;
};

/// For a graph that is too large for one pass.
struct BatchFlags {
  enum class Store : uint8_t { Device, Pinned, Mapped };

  std::optional<int64_t> size;
  Store store = Store::Device;

  /// `data` on `device`, with its features in the store. Throws if it cannot be there.
  Dataset place(const Dataset& data, Device device, bool in_batches) const;
};

struct TrainFlags {
  std::optional<int64_t> epochs, patience, warmup, decay_every, folds, hits_k, top_k;
  std::optional<double> clip_norm, decay_factor;
  std::optional<Decay> schedule;
  std::optional<Select> select;
  std::vector<std::string> class_weights;
  std::vector<int64_t> fanout;
  int64_t runs = 1;
  std::optional<std::string> resume;  ///< Empty for the file that --out names.
  double save_seconds = FitOptions().save_seconds;
  std::vector<std::string> histories;

  /// `usual`, changed by the flags that were given.
  FitOptions over(FitOptions usual, const Dataset& data) const;
};

/// A trained model's files, and what to do with it.
struct TrainedFlags {
  std::string checkpoint, weights;
  std::vector<std::string> renames;
  std::string inputs, pairs, logits, embeddings, attention;
  std::optional<int64_t> top_k;
  std::optional<double> threshold;
  bool with_labels = false;
  std::string kernels;
  bool edge_weights = false;
  std::string sample;
  double tolerance = detail::kSampleTolerance;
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
  BatchFlags batches;
  TrainFlags train;
  TrainedFlags trained;
  BenchFlags bench;
  ProfileFlags profile;
  std::string graphs_dir;
  std::string out;
  bool overwrite = false;
  bool json = false;
  std::set<std::string> given;  ///< The flags on the command line, as in "--mode".

  /// The data to train on, on the CPU.
  Dataset training_data() const;
  /// What the data and model flags describe.
  SuiteModel own_model() const;
  /// One of workloads(), with its data from where the flags say.
  SuiteModel workload(const std::string& name) const;
};

}  // namespace edgefuse::cli
