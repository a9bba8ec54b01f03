#pragma once

#include <filesystem>

#include <edgefuse/bench/bench.h>
#include <edgefuse/bench/compare.h>

namespace edgefuse {

/// A model and its data, both made on the CPU when they are needed.
struct SuiteModel {
  std::string name;
  std::function<Dataset()> load;
  std::function<std::unique_ptr<Module>(const Dataset&)> build;
  AdamOptions adam;
};

/// Whether the kernels on disk count. Those that the user has are never deleted.
enum class KernelCache : uint8_t {
  AsFound,
  Cold,  ///< Each case compiles everything.
  Warm,  ///< Each case has been compiled once before it is timed.
};

/// Which cases run_suite() times, and how it checks them.
struct SuiteOptions {
  /// Its mode and pruning give way to the lists below, of which each combination is a case.
  BenchOptions bench;
  std::vector<Mode> modes{Mode::Eager, Mode::Fused, Mode::Captured, Mode::Autotuned};
  std::vector<bool> prune{false, true};
  std::vector<Precision> precisions{Precision::Fp32};
  /// Runs eager mode too, checks each case against it, and measures kernel times.
  bool compare = true;
  /// Unless they are set, rtol suits the precision and atol is Tolerance's.
  std::optional<double> rtol, atol;
  KernelCache cache = KernelCache::AsFound;
  uint64_t seed = 0;  ///< Every case starts from it, and so from the same weights.
  /// Told what is about to be measured.
  std::function<void(const std::string&)> on_start;
};

/// The ratios of successive times, whose product is the speed-up over eager mode. One is unset if
/// the case does not use it, or if a case that it needs was not run.
struct Gains {
  std::optional<double> fusion, capture, tuning, pruning;
};

/// One model in one mode, precision and choice of pruning, and what was measured.
struct SuiteCase {
  std::string workload;  ///< SuiteModel::name.
  std::string graph;     ///< Dataset::name.
  std::string hardware;  ///< Device::description().
  BenchOptions options;  ///< With this case's mode and pruning.
  Precision precision = Precision::Fp32;
  KernelCache cache = KernelCache::AsFound;

  std::optional<EpochCost> cost;
  std::string error;  ///< Why there is no cost: it did not fit in memory.

  // Of compiled cases, where eager mode was run and fitted.
  std::optional<EpochCost> eager;
  std::optional<Agreement> agreement;  ///< Of logits, loss and gradients, with eager mode's.
  Gains gains;

  /// False for a case that was not checked.
  bool fails_its_check() const { return agreement && agreement->first_failure(); }
  /// The epochs after which compiling has paid for itself, if it ever does.
  std::optional<int64_t> break_even_epochs() const;
};

/// Times one model in each case. It reseeds this thread's generator.
std::vector<SuiteCase> run_suite(const SuiteModel& model, Device device,
                                 const SuiteOptions& options = {});

/// Tables for a terminal.
std::string to_string(const std::vector<SuiteCase>& cases);
/// As its extension says: .json, .csv, .xlsx, or .html with charts.
void save_report(const std::vector<SuiteCase>& cases, const std::filesystem::path& file);
/// CSV, with a line for each timed epoch.
void save_step_times(const std::vector<SuiteCase>& cases, const std::filesystem::path& file);

}  // namespace edgefuse
