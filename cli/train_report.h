#pragma once

#include <string>
#include <vector>

#include "flags/arguments.h"

namespace edgefuse::cli {

/// Its accuracy, its mean absolute error, or a link task's AUC.
std::string headline(const std::optional<Score>& score);

void print_run(const FitResult& run, int64_t seed, bool json);

void print_summary(const std::vector<FitResult>& runs, const Dataset& data,
                   Architecture architecture, const Arguments& arguments, double seconds);

}  // namespace edgefuse::cli
