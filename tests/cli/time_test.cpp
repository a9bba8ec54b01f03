#include <random>

#include <edgefuse/core/io/text.h>

#include "own_data.h"

namespace edgefuse::testing {
namespace {

class TimedPayments : public OwnData {
 protected:
  // Frauds are random. Only a refund, which follows each and has no label, gives them away.
  TimedPayments() {
    std::mt19937 draw(0);
    for (int i = 0; i < 600; ++i) {
      const bool is_fraud = draw() % 2 == 0;
      const std::string ends = fmt::format("{},{}", i, draw() % 100);
      paid += fmt::format("p{},{},{},sale,{}\n", i, ends, 10 * i, is_fraud ? "yes" : "no");
      if (is_fraud) refunds += fmt::format("r{},{},{},refund,\n", i, ends, 10 * i + 1);
    }
  }

  std::string edges(const std::string& rows) const {
    detail::write_file_atomically(file("pays.csv"),
                                  "id,user_id,shop_id,timestamp,kind,fraud\n" + rows);
    return " --device cpu --mode eager --edges user:pays:shop=" + file("pays.csv");
  }

  std::string paid, refunds;
};

TEST_F(TimedPayments, AreNotJudgedByWhatCameLater) {
  const std::string command =
      "train --label fraud --model sage --epochs 25" + edges(paid + refunds);
  EXPECT_GT(number(json_of(command + " --time none").at(0), "test_accuracy"), 0.9);
  EXPECT_NEAR(number(json_of(command).at(0), "test_accuracy"), 0.5, 0.12);
  EXPECT_TRUE(refuses(command + " --folds 3", "would train on the future"));
}

TEST_F(TimedPayments, AreFoundByAnyColumnOfDates) {
  const auto info = [&](const std::string& header, const std::string& row) {
    detail::write_file_atomically(file("more.csv"), header + "\n1,2," + row + "\n");
    return "info --label fraud --edges user:visits:shop=" + file("more.csv") +
           " --edges user:pays:shop=" + file("dated.csv");
  };
  detail::write_file_atomically(file("dated.csv"),
                                "user_id,shop_id,paid_on,at,fraud\n1,2,2024-01-01,03:15,no\n"
                                "1,2,2024-01-02,04:00,yes\n1,2,2024-01-03,05:00,no\n");
  const std::string told = run_edgefuse(info("user_id,shop_id,seen", "2024-02-01")).out;
  EXPECT_TRUE(contains(told, "time: paid_on"));
  EXPECT_TRUE(contains(told, "time: seen"));
  EXPECT_TRUE(
      refuses(info("user_id,shop_id,came,left", "2024-02-01,2024-02-02"), "choose with --time"));
}

TEST_F(TimedPayments, ArePredictedAsInTrainingWhateverFollowsThem) {
  const JsonLine run = json_of("train --label fraud --model gcn --fanout 2,3 --epochs 2 --out " +
                               model + edges(paid + refunds))
                           .at(0);
  const std::string predict = "predict --checkpoint " + model;
  const std::string all = run_edgefuse(predict + " --with-labels" + edges(paid + refunds)).out;
  const std::vector<std::string_view> lines = detail::split(all, "\n");
  ASSERT_GT(lines.size(), 600);
  int right = 0;
  for (int row = 481; row <= 600; ++row) {
    const std::vector<std::string_view> cells = detail::split(lines[row], ",");
    EXPECT_EQ(cells.at(5), "test");
    right += cells[1] == cells[4] ? 1 : 0;
  }
  EXPECT_NEAR(right / 120.0, number(run, "test_accuracy"), 1e-6);

  const Outcome early = run_edgefuse(
      predict + " --with-labels" +
      edges(paid.substr(0, paid.find("p300,")) + refunds.substr(0, refunds.find("\nr3") + 1)));
  EXPECT_TRUE(contains(early.err, "trained on other data"));
  const auto probability = [](std::string_view line) {
    return std::stod(std::string(detail::split(line, ",").at(3)));
  };
  for (int row = 1; row < 4; ++row)
    EXPECT_NEAR(probability(detail::split(early.out, "\n").at(row)), probability(lines[row]), 1e-6);
  json_of("train --resume --epochs 3 --out " + model + edges(paid + refunds));
}

}  // namespace
}  // namespace edgefuse::testing
