// Row pruning and sparse features: when they apply, when they must not, and when data changes.

#include <algorithm>

#include <edgefuse/compile/compile.h>
#include <edgefuse/core/autograd/autograd.h>
#include <edgefuse/core/ops.h>

#include "compile/backends.h"
#include "support/cases.h"
#include "support/checks.h"
#include "support/graphs.h"

namespace edgefuse::testing {
namespace {

constexpr int64_t kPapers = 300;
constexpr int64_t kWords = 200;

/// A two-layer attention network on a sparse graph, with bag-of-words features.
struct Classifier {
  explicit Classifier(Device device)
      : graph(random_graph(kPapers, 2 * kPapers, device)),
        words(dropout(rand({kPapers, kWords}, {.dtype = DType::Float64}), 0.98).to(device)),
        picked(tensor<int64_t>({7, 3, 250, 7}).to(device)),
        weights(make_inputs({{8, kWords}, {2, 4}, {3, 8}}, DType::Float64, device)) {}

  Tensor hidden(const Tensor& x) const {
    const Tensor h = linear(dropout(x, 0.5), weights[0]).unflatten(1, {2, 4});
    const Tensor score = (h * weights[1]).sum(-1);
    const Tensor alpha = graph.softmax(leaky_relu(graph.src(score) - graph.dst(score)));
    return elu(h + graph.aggregate(h, dropout(alpha, 0.3))).flatten(1);
  }

  Tensor logits(const Tensor& h) const {
    const Tensor z = linear(dropout(h, 0.5), weights[2]);
    return z + graph.mean(graph.src(z));
  }

  Tensors with_gradients(const Tensor& output) const {
    Tensors all = grad((output * output).sum(), weights);
    all.insert(all.begin(), output.detach());
    return all;
  }

  Tensors step() const { return with_gradients(logits(hidden(words)).rows(picked)); }

  Graph graph;
  Tensor words;
  Tensor picked;
  Tensors weights;
};

template <class Fast, class Plain>
::testing::AssertionResult agree_from_one_seed(Fast& fast, const Plain& plain) {
  manual_seed(5);
  const Tensors actual = fast();
  manual_seed(5);
  return agree_in_output_and_gradients(actual, plain());
}

int64_t buffers_for_all_nodes(const CompileReport& report) {
  return std::ranges::count_if(
      report.buffers, [](const Shape& shape) { return !shape.empty() && shape[0] == kPapers; });
}

EDGEFUSE_BACKEND_SUITE(Specialise);

TEST_P(Specialise, EachCombinationDrawsTheSameMasksAndAgrees) {
  const Classifier model(device());
  const auto step = [&] { return model.step(); };
  for (const bool prune : {false, true}) {
    for (const SparseFeatures sparse : {SparseFeatures::Off, SparseFeatures::Auto}) {
      auto fast = compile(step, {.prune = prune, .sparse_features = sparse});
      EXPECT_TRUE(agree_from_one_seed(fast, step));
      EXPECT_EQ(fast.report().pruned, prune);
      EXPECT_EQ(fast.report().sparse_features, sparse == SparseFeatures::Auto);
      EXPECT_EQ(buffers_for_all_nodes(fast.report()) == 0, prune);
    }
  }
}

TEST_P(Specialise, WideHeadsOfAFewRowsAreSummedBeforeTheirLinearLayer) {
  constexpr int64_t kHeads = 6, kChannels = 344, kFeatures = 20;
  const Graph graph(randint(0, kPapers, {2, 6 * kPapers}).to(device()), kPapers);
  const Tensor picked = tensor<int64_t>({7, 3, 250, 7}).to(device());
  const Tensors inputs =
      make_inputs({{kPapers, kFeatures}, {kHeads * kChannels, kFeatures}, {kHeads, kChannels}},
                  DType::Float64, device());
  for (const bool penalises_gradients : {false, true}) {
    const auto step = [&] {
      const Tensor h = linear(inputs[0], inputs[1]).unflatten(1, {kHeads, kChannels});
      const Tensor alpha = graph.softmax(tanh(graph.src((h * inputs[2]).sum(-1)) / 100));
      const Tensor out = graph.sum(dropout(alpha, 0.3).unsqueeze(2) * graph.src(h)).rows(picked);
      Tensor loss = sin(out).sum();
      if (penalises_gradients) loss = sin(grad(loss, {inputs[1]}, {.create_graph = true})[0]).sum();
      Tensors all = grad(loss, inputs);
      all.insert(all.begin(), out.detach());
      return all;
    };
    auto fast = compile(step);
    EXPECT_TRUE(agree_from_one_seed(fast, step));
    EXPECT_TRUE(penalises_gradients || contains(fast.explain(), "block_matmul"));
  }
}

EDGEFUSE_DEVICE_SUITE(SpecialiseLimits);

TEST_P(SpecialiseLimits, NarrowHeadsAreNotSummedAtTheWidthOfTheirInput) {
  const Graph graph(randint(0, kPapers, {2, 6 * kPapers}).to(device()), kPapers);
  const Tensor picked = tensor<int64_t>({7, 3}).to(device());
  const Tensors x =
      make_inputs({{kPapers, 12}, {2048, 12}, {6 * kPapers, 512, 1}}, DType::Float64, device());
  auto fast = compile([&] {
    const NoGrad no_grad;
    return graph.sum(x[2] * graph.src(linear(x[0], x[1]).unflatten(1, {512, 4}))).rows(picked);
  });
  fast();
  EXPECT_TRUE(fast.report().pruned);
  EXPECT_FALSE(contains(fast.explain(), "block_matmul"));
}

TEST_P(SpecialiseLimits, ChangedDataIsNeverStale) {
  const Classifier model(device());
  const auto step = [&] { return model.step(); };
  auto fast = compile(step);
  EXPECT_TRUE(agree_from_one_seed(fast, step));

  model.words.assign(model.words + 0.25);
  EXPECT_TRUE(agree_from_one_seed(fast, step));
  EXPECT_FALSE(fast.report().sparse_features);
  EXPECT_TRUE(fast.report().pruned);

  model.picked.assign(model.picked + 1);
  EXPECT_TRUE(agree_from_one_seed(fast, step));
  EXPECT_FALSE(fast.report().pruned);
  EXPECT_EQ(fast.report().compilations, 3);
}

TEST_P(SpecialiseLimits, PruningStopsAtAnOpThatMixesAllRows) {
  const Classifier model(device());
  const auto step = [&] {
    const Tensor h = model.hidden(model.words);
    return model.with_gradients(model.logits(h - h.mean(0)).rows(model.picked));
  };
  auto fast = compile(step);
  EXPECT_TRUE(agree_from_one_seed(fast, step));
  EXPECT_TRUE(fast.report().pruned);
  EXPECT_GT(buffers_for_all_nodes(fast.report()), 0);
}

TEST_P(SpecialiseLimits, ArgumentsAreNotTakenAsConstant) {
  const Classifier model(device());
  auto fast =
      compile([&](const Tensor& words,
                  const Tensor& picked) { return linear(words, model.weights[0]).rows(picked); },
              {.sparse_features = SparseFeatures::On});
  fast(model.words, model.picked);
  EXPECT_FALSE(fast.report().pruned);
  EXPECT_FALSE(fast.report().sparse_features);
}

TEST_P(SpecialiseLimits, FeaturesStayDenseIfTheyAreDenseShiftedOrLearned) {
  const Classifier model(device());
  const auto is_taken_as_sparse = [&](const std::function<Tensor()>& features,
                                      SparseFeatures setting) {
    auto fast =
        compile([&] { return linear(features(), model.weights[0]); }, {.sparse_features = setting});
    EXPECT_TRUE(agree(fast(), linear(features(), model.weights[0])));
    return fast.report().sparse_features;
  };
  const Tensor dense = model.words + 1;
  const Tensor learned = model.words.clone().set_requires_grad();
  EXPECT_TRUE(is_taken_as_sparse([&] { return tanh(model.words / 2); }, SparseFeatures::Auto));
  EXPECT_FALSE(is_taken_as_sparse([&] { return Tensor(dense); }, SparseFeatures::Auto));
  EXPECT_TRUE(is_taken_as_sparse([&] { return Tensor(dense); }, SparseFeatures::On));
  EXPECT_FALSE(is_taken_as_sparse([&] { return model.words + 1; }, SparseFeatures::On));
  EXPECT_FALSE(is_taken_as_sparse([&] { return Tensor(learned); }, SparseFeatures::On));
}

}  // namespace
}  // namespace edgefuse::testing
