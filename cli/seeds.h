#pragma once

#include <edgefuse/train/fit.h>
#include <edgefuse/train/recipe.h>

namespace edgefuse::cli {

/// Trains a new model from each of `count` seeds, and reports the results in that order. Each is,
/// bit for bit, what that seed gives alone. Models are compiled once, and short epochs of several
/// run side by side; only runs on the calling thread call `on_epoch`. Nothing may be saved.
void fit_each_seed(const Recipe& recipe, const Dataset& data, const FitOptions& options,
                   int64_t first_seed, int64_t count,
                   const std::function<void(int64_t seed, FitResult)>& report);

}  // namespace edgefuse::cli
