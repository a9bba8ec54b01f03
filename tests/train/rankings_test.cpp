#include <cmath>

#include <edgefuse/edgefuse.h>
#include <edgefuse/train/scoring/rankings.h>

#include "fixtures/fixture.h"
#include "support/checks.h"

namespace edgefuse::testing {
namespace {

Tensor pairs(const std::vector<int64_t>& ends) { return tensor(ends, {2, std::ssize(ends) / 2}); }

TEST(ClassFigures, AreScikitLearns) {
  const Fixture fixture = load_fixtures("classes.json").at("classes");
  const ClassReport report = class_report(fixture.at("logits"), fixture.at("labels"));
  const Tensor &confusion = fixture.at("confusion"),
               right = (confusion * eye(3)).sum(0).to(DType::Float64);
  for (int64_t i = 0; i < 3; ++i) {
    EXPECT_EQ(report.confusion[i], confusion.select(0, i).to_vector<int64_t>());
    EXPECT_NEAR(report.classes[i].pr_auc, fixture.at("pr_auc").select(0, i).item(), 1e-12);
    EXPECT_DOUBLE_EQ(report.classes[i].precision, (right / confusion.sum(0)).select(0, i).item());
    EXPECT_DOUBLE_EQ(report.classes[i].recall, (right / confusion.sum(1)).select(0, i).item());
  }
}

TEST(ClassFigures, AThresholdFindsARareClassThatIsNeverTheLikelier) {
  const Tensor margins = tensor({-5.F, -1.F, -4.F, -3.F, -2.F, -6.F}).unsqueeze(1),
               labels = tensor({0, 1, 0, 0, 1, -1});
  for (const int rare : {0, 1}) {
    const Tensor logits = cat({zeros_like(margins), rare == 1 ? margins : -margins}, 1);
    const Tensor truth = where(labels < 0, labels, rare == 1 ? labels : 1 - labels);
    EXPECT_EQ(class_report(logits, truth).classes[rare].recall, 0);
    const ClassReport::Class found =
        class_report(logits, truth, best_threshold(logits, truth).value_or(NAN)).classes[rare];
    EXPECT_EQ(found.recall, 1);
    EXPECT_EQ(found.precision, 1);
    EXPECT_DOUBLE_EQ(pr_auc(zeros_like(logits), truth), 0.4);
  }
}

TEST(Recommend, GivesEachUserTheBestItemsThatAreNew) {
  const Graph known(pairs({0, 0, 0, 1, 1, /**/ 2, 3, 4, 4, 5}), 7);
  const Tensor embeddings = tensor({1.F, -1.F, 3.F, 3.F, 1.F, 2.F, 9.F}).unsqueeze(1);
  const Recommendations best = recommend(embeddings, known, 2);
  EXPECT_EQ(best.sources.to_vector<int>(), (std::vector{0, 1}));
  EXPECT_EQ(best.targets.to_vector<int>(), (std::vector{5, -1, 2, 3}));
  EXPECT_EQ(best.scores.select(0, 1).to_vector<int>(), (std::vector{-3, -3}));
  EXPECT_TRUE(fails_with([&] { recommend(embeddings / 0, known, 2); }, {"not finite"}));
}

// Users 0 and 1, and items 2 to 5. User 0 is tested on items 4 and 5, and was validated on 3.
TEST(Rankings, LeaveOutWhatCameBeforeTheirSplit) {
  const Dataset task{.x = zeros({6, 1}),
                     .graph = Graph(pairs({0, 1, 1, /**/ 2, 2, 5}), 6),
                     .y = ones({6, 1}),
                     .train = arange(3),
                     .val = 3 + arange(1),
                     .test = 4 + arange(2),
                     .task = Task::Link,
                     .pairs = pairs({0, 1, 1, 0, 0, 5, /**/ 2, 2, 5, 3, 4, 0})};
  const auto figures = [&](int64_t k) {
    FitResult result{.val = Score(), .test = Score(), .baseline = Score()};
    detail::add_ranking_figures(result, task, k,
                                tensor({1.F, 1.F, 9.F, 5.F, 6.F, 1.F}).unsqueeze(1));
    return std::array{result.val.value_or(Score()), result.test.value_or(Score())};
  };
  EXPECT_EQ(figures(1)[0].recall, 0);
  EXPECT_EQ(figures(1)[1].recall, 0.5);
  EXPECT_EQ(figures(1)[1].ndcg, 1);
  EXPECT_DOUBLE_EQ(figures(2)[0].ndcg, 1 / std::log2(3));
  EXPECT_EQ(figures(2)[1].recall, 1);
}

}  // namespace
}  // namespace edgefuse::testing
