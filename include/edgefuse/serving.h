#pragma once

// Tensors, layers, weights and the compiler. Link edgefuse::serving, which needs neither HDF5 nor
// curl.

// IWYU pragma: begin_exports
#include <edgefuse/compile/compile.h>
#include <edgefuse/compile/custom_ops.h>
#include <edgefuse/compile/predictor.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/creation.h>
#include <edgefuse/core/device.h>
#include <edgefuse/core/error.h>
#include <edgefuse/core/graph/graph.h>
#include <edgefuse/core/io/safetensors.h>
#include <edgefuse/core/module/module.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/core/random.h>
#include <edgefuse/core/tensor.h>
#include <edgefuse/layers/activations.h>
#include <edgefuse/layers/attention/gat_conv.h>
#include <edgefuse/layers/attention/gatv2_conv.h>
#include <edgefuse/layers/attention/gps_conv.h>
#include <edgefuse/layers/attention/transformer_conv.h>
#include <edgefuse/layers/conv/appnp.h>
#include <edgefuse/layers/conv/cheb_conv.h>
#include <edgefuse/layers/conv/edge_conv.h>
#include <edgefuse/layers/conv/gated_graph_conv.h>
#include <edgefuse/layers/conv/gcn2_conv.h>
#include <edgefuse/layers/conv/gcn_conv.h>
#include <edgefuse/layers/conv/gin_conv.h>
#include <edgefuse/layers/conv/gine_conv.h>
#include <edgefuse/layers/conv/graph_conv.h>
#include <edgefuse/layers/conv/mesh_graph_block.h>
#include <edgefuse/layers/conv/nn_conv.h>
#include <edgefuse/layers/conv/pna_conv.h>
#include <edgefuse/layers/conv/res_gated_graph_conv.h>
#include <edgefuse/layers/conv/rgcn_conv.h>
#include <edgefuse/layers/conv/sage_conv.h>
#include <edgefuse/layers/conv/sg_conv.h>
#include <edgefuse/layers/edges/edge_dropout.h>
#include <edgefuse/layers/edges/self_loops.h>
#include <edgefuse/layers/embedding.h>
#include <edgefuse/layers/linear.h>
#include <edgefuse/layers/loss.h>
#include <edgefuse/layers/mlp.h>
#include <edgefuse/layers/models/models.h>
#include <edgefuse/layers/norms/norms.h>
#include <edgefuse/layers/pooling/jumping_knowledge.h>
#include <edgefuse/layers/pooling/pooling.h>
#include <edgefuse/layers/sequences/multihead_attention.h>
#include <edgefuse/layers/sequences/recurrent.h>
#include <edgefuse/layers/weights/weights.h>
// IWYU pragma: end_exports
