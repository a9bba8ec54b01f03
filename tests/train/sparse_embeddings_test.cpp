#include <edgefuse/edgefuse.h>

#include "compile/backends.h"
#include "support/checks.h"

namespace edgefuse::testing {
namespace {

constexpr int64_t kRows = 5000;

Tensor ids(const std::vector<int64_t>& list, Device device = Device::cpu()) {
  return tensor(list).to(device);
}

/// Every table from one seed is the same.
std::unique_ptr<Embedding> table_of(bool sparse, Device device = Device::cpu()) {
  manual_seed(0);
  auto table = std::make_unique<Embedding>(kRows, 3, EmbeddingOptions{.sparse = sparse});
  table->to(device);
  return table;
}

auto step_of(Embedding& table, Optimizer& optimizer) {
  return [&](const Tensor& first, const Tensor& second) {
    optimizer.zero_grad();
    (sin(table(first)).sum() + cos(table(second)).sum()).backward();
    clip_grad_norm(table.parameters(), 2);
    optimizer.step();
  };
}

EDGEFUSE_DEVICE_SUITE(SparseEmbeddings);

TEST_P(SparseEmbeddings, MoveTheRowsReadAsDenseOnesDoAndNoOthers) {
  const auto weights_after = [&](bool sparse, bool with_adam) {
    const auto table = table_of(sparse, device());
    Adam adam(table->parameters(), {.lr = 0.1, .weight_decay = 0.1});
    SGD sgd(table->parameters(), {.lr = 0.1, .momentum = 0.9, .weight_decay = 0.1});
    const auto step = step_of(*table, with_adam ? static_cast<Optimizer&>(adam) : sgd);
    step(ids({7, 3, 7}, device()), ids({4999, 3}, device()));
    step(ids({3, 4999}, device()), ids({7}, device()));
    return table->weight().detach();
  };
  const Tensor read = ids({3, 7, 4999}, device());
  for (const bool with_adam : {true, false}) {
    const Tensor expected = index_put(table_of(false, device())->weight().detach(), {read},
                                      weights_after(false, with_adam).rows(read));
    EXPECT_TRUE(agree(weights_after(true, with_adam), expected));
  }
}

TEST(SparseGradients, ReadAsDenseOnesAndAddToThem) {
  const auto gradients = [&](bool sparse) {
    const auto table = table_of(sparse);
    const Tensor& weight = table->weight();
    const auto loss = [&] { return sin((*table)(ids({1, 2, 1}))).sum(); };
    std::vector<Tensor> all = grad(loss(), {weight});
    for (const bool reads_all : {false, false, true, false}) {
      (reads_all ? loss() + weight.sum() : loss()).backward();
      all.push_back(weight.grad());
    }
    weight.clear_grad();
    loss().backward();
    table->to(DType::Float64);
    all.push_back(weight.grad().to(DType::Float32));
    return all;
  };
  EXPECT_TRUE(agree(gradients(true), gradients(false)));
}

TEST(SparseGradients, AreNeverLostWithoutAWord) {
  const auto table = table_of(true);
  SGD sgd(table->parameters());
  EXPECT_TRUE(fails_with([&] { compile (*table)(ids({1})); }, {"call backward() inside"}));
  EXPECT_TRUE(fails_with(
      [&] { recompute([&](const auto& in) { return sin((*table)(in[0])); }, {ids({1})}); },
      {"outside"}));
  (*table)(ids({1})).sum().backward();
  EXPECT_TRUE(fails_with([&] { compile([&] { sgd.step(); })(); }, {"cannot take over"}));
  const Tensor copy = table->weight().grad();
  EXPECT_TRUE(fails_with([&] { copy.assign(copy * 2); }, {"assign"}));
}

EDGEFUSE_BACKEND_SUITE(CompiledSparseEmbeddings);

TEST_P(CompiledSparseEmbeddings, AreUpdatedInPlaceByOneCompilation) {
  const auto table = table_of(true, device()), twin = table_of(true, device());
  Adam adam(table->parameters(), {.lr = 0.1}), twins_adam(twin->parameters(), {.lr = 0.1});
  auto step = compile(step_of(*table, adam), {.dynamic = Dynamic::On, .fullgraph = true});
  for (const int64_t count : {40, 37, 1, 40}) {
    const Tensor first = randint(0, 30, {count}).to(device()),
                 second = randint(0, kRows, {count + 1}).to(device());
    step(first, second);
    step_of(*twin, twins_adam)(first, second);
    EXPECT_TRUE(agree(table->weight(), twin->weight()));
    EXPECT_TRUE(agree(table->weight().grad(), twin->weight().grad()));
  }
  EXPECT_EQ(step.report().compilations, 1);
  for (const Shape& shape : step.report().buffers) EXPECT_TRUE(shape.empty() || shape[0] < kRows);
}

}  // namespace
}  // namespace edgefuse::testing
