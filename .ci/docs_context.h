#pragma once

// What the manual's blocks of code use without declaring it.

#include <iostream>

#include <edgefuse/edgefuse.h>

namespace ef = edgefuse;

extern ef::Dataset data;
extern ef::GAT model;
extern ef::GATConv conv;
extern ef::Linear head;
extern ef::Compiled<ef::Tensor (*)(const ef::Tensor&, const ef::Graph&)> fast;
extern ef::Device device;
extern void *stream, *pointer;
extern ef::Adam adam;
extern ef::Tensor x, x_source, x_target, x_user, x_item, edge_index, edge_attr, sources, targets,
    times, pos, cell;
extern ef::Graph graph;
extern int64_t num_sources, num_targets, num_nodes, num_edges, num_features, num_users, num_items;
extern float *features, *outputs;
extern int64_t* endpoints;

struct MyModel : ef::Module {
  explicit MyModel(const ef::Dataset& dataset);
};

ef::Tensor step();
void my_kernel(const float* in, float* out, int64_t count, void* stream);
