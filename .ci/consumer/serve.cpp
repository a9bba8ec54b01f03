#include <cmath>
#include <cstdio>

#include <edgefuse/serving.h>

namespace ef = edgefuse;

int main() {
  ef::GCN model(2, 1, {.hidden = 4});
  const ef::Predictor predictor(model, 2);
  const std::vector<float> x{1, 2, 3, 4, 5, 6};
  const std::vector<int32_t> edges{0, 1, 1, 2};
  std::vector<float> out(3);
  const ef::ArrayView edge_index(edges.data(), 2, 2);
  ef::Predictor::Context(predictor).run({{x.data(), 3, 2}, edge_index.row(0), edge_index.row(1)},
                                        {out.data(), 3});

  const double eager =
      model(ef::tensor(x, {3, 2}), ef::Graph(ef::tensor(edges, {2, 2}), 3)).select(0, 2).item();
  std::printf("serve: %g, and eagerly %g\n", out[2], eager);
  return eager != 0 && std::abs(out[2] - eager) < 1e-5 ? 0 : 1;
}
