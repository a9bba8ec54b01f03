#include <random>

#include <edgefuse/core/io/text.h>

#include "own_data.h"

namespace edgefuse::testing {
namespace {

class TypedTablesTest : public OwnData {
 protected:
  // Users and shops have the same ids. A payment is a fraud if a new user pays a foreign shop.
  TypedTablesTest() {
    std::mt19937 draw(0);
    std::string users = "user_id,status\n", shops = "id,place\n",
                payments = "payment_id,shop_id,user_id,amount,fraud\n";
    for (int i = 0; i < 60; ++i) {
      users += fmt::format("{},{}\n", i, i % 2 == 0 ? "new" : "old");
      shops += fmt::format("{},{}\n", i, i % 3 == 0 ? "abroad" : "home");
    }
    for (int i = 0; i < 400; ++i) {
      const auto user = draw() % 60, shop = draw() % 60;
      frauds.push_back(user % 2 == 0 && shop % 3 == 0);
      payments += fmt::format("p{},{},{},{}.5,{}\n", i, shop, user, draw() % 90,
                              frauds.back() ? "yes" : "no");
    }
    write("users.csv", users);
    write("shops.csv", shops);
    write("pays.csv", payments);
  }

  std::string write(const std::string& name, const std::string& contents) const {
    detail::write_file_atomically(file(name), contents);
    return file(name);
  }

  std::vector<bool> frauds;
  std::string nodes =
      fmt::format(" --nodes user={} --nodes shop={}", file("users.csv"), file("shops.csv"));
  std::string pays = " --edges user:pays:shop=" + file("pays.csv"),
              eagerly = " --mode eager --device cpu";
};

TEST_F(TypedTablesTest, TrainOnLabelledEdgesAndPredictEachByItsId) {
  const Outcome trained =
      run_edgefuse("train --label fraud --epochs 60 --out " + model + nodes + pays + eagerly);
  EXPECT_TRUE(contains(trained.out, "test PR-AUC     1 (baseline 0.1")) << trained.err;
  EXPECT_TRUE(contains(trained.out, "predict --threshold"));
  const std::string predict = "predict --checkpoint " + model + eagerly;
  const std::string predicted = run_edgefuse(predict + nodes + pays).out;
  const auto lines = detail::split(predicted, "\n");
  ASSERT_GT(lines.size(), frauds.size());
  for (size_t i = 0; i < frauds.size(); ++i)
    EXPECT_TRUE(lines[i + 1].starts_with(fmt::format("p{},{},", i, frauds[i] ? "yes" : "no")))
        << lines[i + 1];
  EXPECT_EQ(run_edgefuse(predict + " --threshold 0" + nodes + pays).out.find(",no,"),
            std::string::npos);

  json_of("convert --label fraud --out " + file("all.h5") + nodes + pays);
  EXPECT_EQ(run_edgefuse(predict + " --dataset " + file("all.h5")).out, predicted);
  const auto on = [&](const std::string& table) {
    return predict + nodes + " --edges user:pays:shop=" + write("new.csv", table);
  };
  EXPECT_TRUE(contains(
      run_edgefuse(on("amount,user_id,shop_id\n5,99,3\n5,2,3\n") + " --unknown-ends drop").out,
      "p_yes\n1,yes,"));
  EXPECT_TRUE(refuses(on("payment_id,amount,user_id,shop_id\n7,5,2,3\n7,5,3,3\n"),
                      "duplicate of that on line 2"));
  json_of("train --resume --epochs 61 --out " + model + nodes + pays);
  EXPECT_TRUE(refuses(predict + pays, "give --nodes shop=FILE"));
  EXPECT_TRUE(refuses(predict + nodes + pays + " --out " + file("shops.csv"), "reads it"));
}

TEST_F(TypedTablesTest, HaveIdsOfTheirOwnAndReverses) {
  const auto count = [&](const std::string& flags, const char* field) {
    return number(json_of("info" + flags).at(0), field);
  };
  EXPECT_EQ(count(nodes + pays, "nodes"), 120);
  EXPECT_EQ(count(pays, "edges"), 800);
  EXPECT_EQ(count(pays + " --reverse-relations off", "edges"), 400);
  EXPECT_EQ(count(nodes + pays + " --label shop.place", "train"), 36);
  EXPECT_EQ(count(nodes + pays + " --degrees", "features"), 2 + 4 + 2);
  EXPECT_EQ(count(" --label y --edges " + write("e.csv", "source,target,y\na,b,0\nb,a,1\na,a,1\n"),
                  "nodes"),
            5);
}

TEST_F(TypedTablesTest, ThatAreWrongGetFileLineAndCause) {
  const std::string bad = " --edges user:likes:shop=" + write("bad.csv", "user,shop\n1,2\n1,77\n");
  EXPECT_TRUE(refuses("info" + nodes + bad, "bad.csv: line 3"));
  EXPECT_TRUE(refuses("info" + nodes + bad, "'77' is not an id in " + file("shops.csv")));
  EXPECT_EQ(json_of("info --unknown-ends drop" + nodes + bad).at(0).at("edges"), "2");
  EXPECT_EQ(json_of("info --unknown-ends add" + nodes + bad).at(0).at("nodes"), "121");
  EXPECT_TRUE(refuses("info --nodes users=" + file("users.csv") + pays,
                      "no edges have an end of the type 'users'"));
  EXPECT_TRUE(refuses("info --label frod" + nodes + pays, "no table has the column 'frod'"));
  EXPECT_TRUE(refuses("info --edges " + file("pays.csv") + nodes, "SOURCE:RELATION:TARGET="));
  EXPECT_TRUE(refuses("train --task link" + bad + pays, "one table of edges"));
}

TEST_F(TypedTablesTest, LabelsMayComeFromASecondTable) {
  const std::string graph = " --nodes " + write("n.csv", "id,f\na,1\nb,2\nc,3\nd,4\n") +
                            " --edges " + write("e.csv", "source,target\na,b\n");
  const auto with = [&](const std::string& rows) {
    return "info --label " + write("y.csv", "id,kind,split\n" + rows) + graph;
  };
  const std::string summary = run_edgefuse(with("c,x,train\na,y,train\nb,x,test\n")).out;
  EXPECT_TRUE(contains(summary, "of 3 nodes, with 2 classes: x (2), y (1)"));
  EXPECT_TRUE(contains(summary, "2 train, 0 val, 1 test"));
  EXPECT_TRUE(refuses(with("c,x,train\nq,y,test\n"), "'q' is not the id of a node"));
  EXPECT_TRUE(refuses(with("c,x,train\nc,y,test\n"), "duplicate of that on line 2"));
}

}  // namespace
}  // namespace edgefuse::testing
