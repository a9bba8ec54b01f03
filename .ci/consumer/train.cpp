#include <cstdio>

#include <edgefuse/edgefuse.h>

namespace ef = edgefuse;

int main() {
  const ef::Dataset data = ef::load_dataset("generated");
  ef::GCN model(data.num_features(), data.num_classes());
  ef::Adam adam(model.parameters(), {.lr = 0.01});
  const double accuracy = ef::fit(model, adam, data, {.max_epochs = 40}).test->accuracy;
  std::printf("train: test accuracy %.3f\n", accuracy);
  return accuracy > 0.6 ? 0 : 1;
}
