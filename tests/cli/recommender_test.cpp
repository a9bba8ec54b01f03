#include <random>
#include <set>

#include <edgefuse/core/io/text.h>

#include "own_data.h"

namespace edgefuse::testing {
namespace {

class Recommender : public OwnData {
 protected:
  // Users and items of one number modulo 10 share a taste, and the two have the same ids.
  Recommender() {
    std::mt19937 draw(0);
    for (int user = 0; user < 200; ++user) {
      for (int i = 0; i < 12; ++i)
        bought.insert(fmt::format("{},{}", user, draw() % 25 * 10 + user % 10));
    }
    write("bought.csv", {bought.begin(), bought.end()});
  }

  void write(const std::string& name, const std::vector<std::string>& rows) const {
    detail::write_file_atomically(file(name),
                                  fmt::format("user_id,item_id\n{}\n", fmt::join(rows, "\n")));
  }

  std::string on(const std::string& name) const {
    return " --mode eager --device cpu --edges " + file(name);
  }

  std::set<std::string> bought;
};

TEST_F(Recommender, IsTheDefaultForUsersAndItemsAndFindsTheirTastesByTheirIds) {
  const JsonLine summary =
      json_of("train --task link --epochs 40 --embedding 16 --out " + model + on("bought.csv"))
          .back();
  EXPECT_EQ(summary.at("model"), "\"lightgcn\"");
  EXPECT_GT(number(summary, "test_recall"), 0.9);
  EXPECT_LT(number(summary, "baseline_recall"), 0.2);

  // User 0 has gone, so all numbers shift, and user 1003 is new.
  std::erase_if(bought, [](const std::string& row) { return row.starts_with("0,"); });
  bought.insert({"1003,13", "1003,23"});
  write("later.csv", {bought.rbegin(), bought.rend()});
  json_of(fmt::format("export --checkpoint {} --out {}", model, file("m.safetensors")));
  const std::string top = "predict --top-k 3" + on("later.csv");
  const Outcome outcome = run_edgefuse(top + " --checkpoint " + model);
  EXPECT_EQ(run_edgefuse(top + " --weights " + file("m.safetensors")).out, outcome.out);
  EXPECT_TRUE(contains(outcome.err, "not trained on 1 of"));
  const auto cells = detail::split(outcome.out, ",\n");
  ASSERT_GE(cells.size(), 4U * 601);
  EXPECT_TRUE(outcome.out.starts_with("source,rank,target,score\n"));
  for (size_t row = 1; row <= 600; ++row) {
    const std::string_view user = cells[4 * row], item = cells[4 * row + 2];
    EXPECT_EQ(cells[4 * row + 1], std::to_string((row - 1) % 3 + 1));
    EXPECT_EQ(user.back(), item.back()) << user << " gets " << item;
    EXPECT_FALSE(bought.contains(fmt::format("{},{}", user, item)));
  }

  write("others.csv", {"a,b", "c,d"});
  EXPECT_TRUE(
      refuses("predict --top-k 3 --checkpoint " + model + on("others.csv"), "none of the ids"));
}

TEST_F(Recommender, RefusesATableThatJoinsTwoItems) {
  std::vector<std::string> rows;
  rows.reserve(bought.size());
  for (const std::string& row : bought)
    rows.push_back("u" + row.substr(0, row.find(',')) + ",i" + row.substr(row.find(',') + 1));
  write("text.csv", rows);
  json_of("train --task link --epochs 1 --out " + model + on("text.csv"));
  rows.emplace_back("i0,i10");
  write("text.csv", rows);
  EXPECT_TRUE(refuses("predict --top-k 3 --checkpoint " + model + on("text.csv"),
                      "'i0' is both a source and a target"));
}

TEST_F(Recommender, IsForLinksAlone) {
  EXPECT_TRUE(refuses("train --label topic --model lightgcn" + tables, "give --task link"));
  json_of(train + " --epochs 2 --out " + model + " --history " + file("h.svg"));
  EXPECT_TRUE(contains(text("h.svg"), "kept: "));
  EXPECT_TRUE(refuses("predict --top-k 3 --checkpoint " + model + tables, "--task link"));
}

}  // namespace
}  // namespace edgefuse::testing
