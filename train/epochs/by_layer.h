#pragma once

#include <edgefuse/compile/options.h>
#include <edgefuse/datasets/dataset.h>
#include <edgefuse/layers/models/models.h>

// Exact outputs for all nodes in bounded memory. Each layer runs over the whole graph, `batch_size`
// nodes at a time with all their in-edges, in evaluation mode. Its outputs go where data.x lies:
// to the GPU, to pinned memory, or if that is mapped, to a temporary file.
namespace edgefuse {

/// For a built-in model. A GCN takes its degrees from the whole graph.
Tensor predict_by_layer(ConvStack& model, const Dataset& data, int64_t batch_size = 1024,
                        const CompileOptions& options = {});

/// For a model of your own: one layer, whose outputs are the next one's data.x. It must read no
/// more than a node's in-edges and their ends, so give a GCNConv the edges of gcn_norm(), and
/// normalize = false.
Tensor predict_one_layer(Module& layer, const Dataset& data, int64_t batch_size = 1024,
                         const CompileOptions& options = {});

}  // namespace edgefuse
