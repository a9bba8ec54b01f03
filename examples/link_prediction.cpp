// Predicts held-out links from the dot products of a GCN's embeddings.
//
//     link_prediction [DATASET=cora] [EPOCHS=100]

#include <cstdio>
#include <string>

#include <edgefuse/edgefuse.h>

namespace ef = edgefuse;

int main(int argc, char** argv) try {
  const auto data =
      ef::link_task(ef::load_dataset(argc > 1 ? argv[1] : "cora")).to(ef::Device::best());
  const int epochs = argc > 2 ? std::stoi(argv[2]) : 100;

  ef::GCN model(data.num_features(), 64, {.hidden = 128, .dropout = 0});
  model.to(data.device());
  ef::Adam adam(model.parameters(), {.lr = 0.01});
  const auto score =
      ef::fit(model, adam, data, {.max_epochs = epochs, .hits_k = 50}).test.value_or(ef::Score());
  std::printf("test AUC %.3f, Hits@50 %.3f, MRR %.3f\n", score.roc_auc, score.hits, score.mrr);

  const ef::NoGrad no_grad;
  const ef::Tensor pair = ef::tensor<int64_t>({0, 1}, {2, 1}).to(data.device());
  std::printf("nodes 0 and 1 score %.2f\n",
              ef::link_scores(model(data.x, data.graph), pair).item());
} catch (const std::exception& error) {
  std::fprintf(stderr, "link_prediction: %s\n", error.what());
  return 2;
}
