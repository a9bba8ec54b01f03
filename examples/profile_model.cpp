// Finds out why a model is slow, and mends it. docs/profiling.md walks through the output.

#include <iostream>

#include <edgefuse/edgefuse.h>

namespace ef = edgefuse;

/// Sums a linear map of each node's neighbours, mapping either once an edge or once a node.
struct Conv : ef::Module {
  Conv(int64_t in, int64_t out, bool map_each_edge)
      : lin(child<ef::Linear>("lin", in, out)), each_edge(map_each_edge) {}

  ef::Tensor forward(const ef::Tensor& x, const ef::Graph& graph) override {
    return graph.sum(each_edge ? lin(graph.src(x)) : graph.src(lin(x)));
  }

  ef::Linear& lin;
  bool each_edge;
};

ef::Profile profile_training(const ef::Dataset& data, bool map_each_edge, ef::Mode mode) {
  ef::Sequential model;
  model.add<Conv>(data.num_features(), 16, map_each_edge);
  model.add<ef::ReLU>();
  model.add<Conv>(16, data.num_classes(), map_each_edge);
  model.to(data.device());
  ef::Adam adam(model.parameters());
  auto step = ef::compile([&] { return ef::train_step(model, adam, data); }, {.mode = mode});

  ef::Profiler profiler(data.device(), {.schedule = {.skip_first = 3, .warmup = 1, .active = 5}});
  for (int epoch = 0; epoch < 9; ++epoch) {
    step().item();
    profiler.step();
  }
  return profiler.stop();
}

void show(const char* title, const ef::Profile& profile) {
  std::cout << title << '\n'
            << profile.table({.group_by = ef::GroupBy::Shapes, .rows = 4}) << profile.bottleneck()
            << '\n';
}

int main() {
  const ef::Dataset data = ef::citation_graph().to(ef::Device::best());
  show("Once an edge", profile_training(data, true, ef::Mode::Eager));
  show("Once a node", profile_training(data, false, ef::Mode::Eager));
  show("Compiled", profile_training(data, false, ef::Mode::Captured));
}
