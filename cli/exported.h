#pragma once

// What the commands do with a model that was exported with its program.

#include "commands.h"

namespace edgefuse::cli {

/// False for no file.
bool is_exported(const std::string& weights);

/// predict --inputs
void run_exported(const Arguments& arguments);
/// export --kernels
void ship_exported_kernels(const TrainedFlags& files);
void verify_exported(const Arguments& arguments, Device device);

}  // namespace edgefuse::cli
