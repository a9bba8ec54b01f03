#pragma once

#include <edgefuse/edgefuse.h>

namespace ef = edgefuse;

/// A new attention layer: no CUDA, no hand-written backward, and it fuses like the built-in ones.
struct MyConv : ef::Module {
  ef::Linear& lin;
  ef::Tensor att;
  MyConv(int64_t in, int64_t heads, int64_t channels)
      : lin(child<ef::Linear>("lin", in, heads * channels)),
        att(parameter("att", ef::glorot({heads, channels}))) {}

  ef::Tensor forward(const ef::Tensor& x, const ef::Graph& graph) override {
    auto h = lin(x).unflatten(1, att.shape());
    auto score = (ef::tanh(graph.src(h) - graph.dst(h)) * att).sum(-1);  // [edges, heads]
    auto alpha = ef::dropout(graph.softmax(score), 0.6, training());
    return graph.sum(alpha.unsqueeze(-1) * graph.src(h)).flatten(1);
  }
};
