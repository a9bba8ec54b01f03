#pragma once

#include <edgefuse/train/fit.h>

namespace edgefuse::detail {

/// For a link task between two sides: gives the validation, test and baseline scores their recall
/// and NDCG. Each source's held-out targets are ranked among all that it was not known to have. The
/// baseline ranks by popularity.
void add_ranking_figures(FitResult& result, const Dataset& task, int64_t k,
                         const Tensor& embeddings);

}  // namespace edgefuse::detail
