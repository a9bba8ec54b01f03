#pragma once

// The whole public API. Link edgefuse::edgefuse.

// IWYU pragma: begin_exports
#include <edgefuse/datasets/dataset.h>
#include <edgefuse/datasets/generate.h>
#include <edgefuse/datasets/load.h>
#include <edgefuse/datasets/nearby.h>
#include <edgefuse/datasets/planetoid.h>
#include <edgefuse/datasets/save.h>
#include <edgefuse/datasets/transforms.h>
#include <edgefuse/profile/bench.h>
#include <edgefuse/profile/bench_model.h>
#include <edgefuse/profile/compare.h>
#include <edgefuse/profile/profiler.h>
#include <edgefuse/profile/suite.h>
#include <edgefuse/sampling/clusters.h>
#include <edgefuse/sampling/graph_batcher.h>
#include <edgefuse/sampling/links.h>
#include <edgefuse/sampling/neighbor_loader.h>
#include <edgefuse/sampling/walks.h>
#include <edgefuse/serving.h>
#include <edgefuse/train/adam.h>
#include <edgefuse/train/by_layer.h>
#include <edgefuse/train/checkpoint.h>
#include <edgefuse/train/early_stopping.h>
#include <edgefuse/train/fit.h>
#include <edgefuse/train/metrics.h>
#include <edgefuse/train/recipe.h>
#include <edgefuse/train/sgd.h>
#include <edgefuse/train/timing.h>
// IWYU pragma: end_exports
