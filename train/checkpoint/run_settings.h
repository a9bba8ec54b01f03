#pragma once

// How a run computes, which decides its rounding, as the settings of a checkpoint.

#include <edgefuse/compile/options.h>
#include <edgefuse/core/device.h>
#include <edgefuse/core/module/settings.h>

namespace edgefuse::detail {

/// Begins each of their names. The rest is the flag's, as in "run_opt-level".
inline constexpr std::string_view kRunPrefix = "run_";

struct RunSettings {
  CompileOptions compile;
  Precision precision = Precision::Fp32;
  bool on_gpu = false;
};

Settings to_settings(const RunSettings& run);
/// Sets all that to_settings() writes, and leaves the other options as they are.
void read_settings(const Settings& settings, RunSettings& run);

}  // namespace edgefuse::detail
