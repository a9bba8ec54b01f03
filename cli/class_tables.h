#pragma once

#include <edgefuse/train/fit.h>

namespace edgefuse::cli {

/// Prints each class's test figures beside its row of the confusion matrix, also at any threshold.
/// Without names, classes go by their numbers.
void print_classes(const FitResult& run, std::vector<std::string> names);

}  // namespace edgefuse::cli
