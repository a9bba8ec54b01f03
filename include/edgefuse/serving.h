#pragma once

// Tensors, layers, weights and the compiler. Link edgefuse::serving, which needs neither HDF5 nor
// curl.

// IWYU pragma: begin_exports
#include <edgefuse/compile/compile.h>
#include <edgefuse/compile/custom_ops.h>
#include <edgefuse/compile/predictor.h>
#include <edgefuse/core/autograd.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/device.h>
#include <edgefuse/core/error.h>
#include <edgefuse/core/graph.h>
#include <edgefuse/core/io/safetensors.h>
#include <edgefuse/core/module.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/random.h>
#include <edgefuse/core/tensor.h>
#include <edgefuse/layers/activations.h>
#include <edgefuse/layers/appnp.h>
#include <edgefuse/layers/cheb_conv.h>
#include <edgefuse/layers/edge_conv.h>
#include <edgefuse/layers/edge_dropout.h>
#include <edgefuse/layers/embedding.h>
#include <edgefuse/layers/gat_conv.h>
#include <edgefuse/layers/gated_graph_conv.h>
#include <edgefuse/layers/gatv2_conv.h>
#include <edgefuse/layers/gcn2_conv.h>
#include <edgefuse/layers/gcn_conv.h>
#include <edgefuse/layers/gin_conv.h>
#include <edgefuse/layers/gine_conv.h>
#include <edgefuse/layers/gps_conv.h>
#include <edgefuse/layers/graph_conv.h>
#include <edgefuse/layers/jumping_knowledge.h>
#include <edgefuse/layers/linear.h>
#include <edgefuse/layers/loss.h>
#include <edgefuse/layers/mesh_graph_block.h>
#include <edgefuse/layers/mlp.h>
#include <edgefuse/layers/models.h>
#include <edgefuse/layers/multihead_attention.h>
#include <edgefuse/layers/nn_conv.h>
#include <edgefuse/layers/norms.h>
#include <edgefuse/layers/pna_conv.h>
#include <edgefuse/layers/pooling.h>
#include <edgefuse/layers/recurrent.h>
#include <edgefuse/layers/res_gated_graph_conv.h>
#include <edgefuse/layers/rgcn_conv.h>
#include <edgefuse/layers/sage_conv.h>
#include <edgefuse/layers/self_loops.h>
#include <edgefuse/layers/sg_conv.h>
#include <edgefuse/layers/transformer_conv.h>
#include <edgefuse/layers/weights.h>
// IWYU pragma: end_exports
