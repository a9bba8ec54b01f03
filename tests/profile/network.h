#pragma once

#include <edgefuse/core/tracing/tracer.h>
#include <edgefuse/edgefuse.h>

#include "support/cases.h"

namespace edgefuse::testing {

enum class Plant : uint8_t { Nothing, WrongOp, WrongGradient, NotANumber };

/// Scales its input, and counts its calls. The fault that is planted shows only when it is traced.
struct Gate : Module {
  explicit Gate(Plant fault) : plant(fault) {}

  Tensor forward(const Tensor& x) override {
    calls.assign(calls + 1);
    const Plant fault = detail::active_tracer() != nullptr ? plant : Plant::Nothing;
    if (fault == Plant::NotANumber) return sqrt(x - 100) * scale;
    return (fault == Plant::WrongOp ? sin(x) : tanh(x)) *
           (fault == Plant::WrongGradient ? scale.detach() : scale);
  }

  Plant plant;
  Tensor scale = parameter("scale", ones({6}));
  Tensor calls = buffer("calls", zeros({}));
};

struct Network : Sequential {
  Network(Plant plant, Device device) {
    add<GATConv>(5, 3, GATConvOptions{.heads = 2, .dropout = 0.3});
    gate = &add<Gate>(plant);
    add<GCNConv>(6, 4);
    to(device);
    const Graph graph = sample_graph(device);
    input = {rand({graph.num_nodes(), 5}, {.device = device}), graph};
  }

  Gate* gate = nullptr;
  ModelInput input;
};

}  // namespace edgefuse::testing
