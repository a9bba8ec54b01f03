#pragma once

// The whole public API. Link edgefuse::edgefuse.

// IWYU pragma: begin_exports
#include <edgefuse/compile/compile.h>
#include <edgefuse/compile/custom_ops.h>
#include <edgefuse/core/autograd.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/device.h>
#include <edgefuse/core/error.h>
#include <edgefuse/core/graph.h>
#include <edgefuse/core/module.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/random.h>
#include <edgefuse/core/tensor.h>
#include <edgefuse/datasets/dataset.h>
#include <edgefuse/datasets/generate.h>
#include <edgefuse/datasets/load.h>
#include <edgefuse/datasets/npz.h>
#include <edgefuse/datasets/planetoid.h>
#include <edgefuse/datasets/transforms.h>
#include <edgefuse/layers/activations.h>
#include <edgefuse/layers/gat_conv.h>
#include <edgefuse/layers/gatv2_conv.h>
#include <edgefuse/layers/gcn_conv.h>
#include <edgefuse/layers/linear.h>
#include <edgefuse/layers/loss.h>
#include <edgefuse/layers/models.h>
#include <edgefuse/layers/sage_conv.h>
#include <edgefuse/layers/self_loops.h>
#include <edgefuse/layers/transformer_conv.h>
#include <edgefuse/profile/bench.h>
#include <edgefuse/profile/bench_model.h>
#include <edgefuse/profile/compare.h>
#include <edgefuse/profile/profiler.h>
#include <edgefuse/profile/suite.h>
#include <edgefuse/profile/workloads.h>
#include <edgefuse/train/adam.h>
#include <edgefuse/train/early_stopping.h>
#include <edgefuse/train/metrics.h>
#include <edgefuse/train/node_classification.h>
#include <edgefuse/train/recipe.h>
#include <edgefuse/train/sgd.h>
#include <edgefuse/train/timing.h>
// IWYU pragma: end_exports
