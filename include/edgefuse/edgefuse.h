#pragma once

// The whole public API. Link edgefuse::edgefuse.

// IWYU pragma: begin_exports
#include <edgefuse/bench/bench.h>
#include <edgefuse/bench/bench_model.h>
#include <edgefuse/bench/compare.h>
#include <edgefuse/bench/suite.h>
#include <edgefuse/datasets/dataset.h>
#include <edgefuse/datasets/generate.h>
#include <edgefuse/datasets/hetero_dataset.h>
#include <edgefuse/datasets/id_features.h>
#include <edgefuse/datasets/load.h>
#include <edgefuse/datasets/planetoid.h>
#include <edgefuse/datasets/save.h>
#include <edgefuse/datasets/transforms.h>
#include <edgefuse/datasets/typed_tables.h>
#include <edgefuse/profile/profiler.h>
#include <edgefuse/sampling/clusters.h>
#include <edgefuse/sampling/graph_batcher.h>
#include <edgefuse/sampling/hetero_sampler.h>
#include <edgefuse/sampling/links.h>
#include <edgefuse/sampling/neighbor_loader.h>
#include <edgefuse/sampling/recommend.h>
#include <edgefuse/sampling/walks.h>
#include <edgefuse/serving.h>
#include <edgefuse/train/checkpoint/checkpoint.h>
#include <edgefuse/train/epochs/by_layer.h>
#include <edgefuse/train/fit.h>
#include <edgefuse/train/optim/adam.h>
#include <edgefuse/train/optim/sgd.h>
#include <edgefuse/train/recipe.h>
#include <edgefuse/train/scoring/early_stopping.h>
#include <edgefuse/train/scoring/metrics.h>
#include <edgefuse/train/timing.h>
// IWYU pragma: end_exports
