// What a node table's columns are taken for: labels, splits, dates, vectors and ids.

#include <functional>

#include <fmt/format.h>

#include <edgefuse/datasets/tables/column_roles.h>

#include "datasets/tables.h"

namespace edgefuse::testing {
namespace {

class NodeTables : public Tables {
 protected:
  static constexpr const char* kLink = "source,target\n0,1\n";

  /// A table whose ids count from 0, with the given cells after each.
  static std::string table(const std::string& names, const Names& rows) {
    std::string text = "id," + names + "\n";
    for (size_t row = 0; row < rows.size(); ++row) text += fmt::format("{},{}\n", row, rows[row]);
    return text;
  }
  static std::string table(const std::string& names, int count,
                           const std::function<std::string(int)>& cells) {
    Names rows;
    rows.reserve(count);
    for (int row = 0; row < count; ++row) rows.push_back(cells(row));
    return table(names, rows);
  }
  Floats features(const Names& cells) {
    return load(table("f", cells), kLink).x.to_vector<float>();
  }
  Integers labels(const Names& cells) {
    return load(table("label", cells), kLink).y.to_vector<int64_t>();
  }
};

TEST_F(NodeTables, AskWhetherALabelMeansNone) {
  for (const std::string mark : {"-1", "unknown", "NA"}) {
    const Names cells = mark == "-1" ? Names{"0", "1", mark, "0"} : Names{"EU", "SA", mark, "EU"};
    options.columns.unlabelled.clear();
    EXPECT_TRUE(refuses(table("label", cells), kLink, {"line 4", "--unlabelled=" + mark}));
    options.columns.unlabelled = mark;
    EXPECT_EQ(labels(cells), (Integers{0, 1, -1, 0}));
    options.columns.unlabelled = "none";
    EXPECT_EQ(load(table("label", cells), kLink).num_classes(), 3);
  }
}

TEST_F(NodeTables, TakeSignsForTwoClassesAndRefuseOneClass) {
  EXPECT_EQ(labels({"-1", "1", "1", "-1"}), (Integers{0, 1, 1, 0}));
  EXPECT_TRUE(refuses(table("label", {"a", "a", ""}), kLink, {"one class"}));
}

TEST_F(NodeTables, FollowASplitUnderAnyName) {
  for (const std::string& nodes :
       {table("f,label,data_split", {"1,a,train", "2,b,train", "3,a,test"}),
        table("f,label,stage", {"1,a,Training", "2,b,Training", "3,a,Testing"}),
        table("f,label,is_train,is_test",
              {"1,a,True,False", "2,b,True,False", "3,a,False,True"})}) {
    const Dataset data = load(nodes, kLink);
    EXPECT_EQ(data.num_features(), 1) << nodes;
    EXPECT_EQ(data.train.to_vector<int64_t>(), (Integers{0, 1})) << nodes;
    EXPECT_EQ(data.test.to_vector<int64_t>(), Integers{2}) << nodes;
  }
  EXPECT_TRUE(refuses(table("f,label,train_mask,test_mask", {"1,a,1,0", "2,b,1,1"}), kLink,
                      {"overlap", "'1' is in train and again in test"}));
}

TEST_F(NodeTables, ReadADateAsDaysSince1970) {
  for (const Names& cells : std::vector<Names>{{"2024-01-20", "2024-02-03"},
                                               {"20240120", "20240203"},
                                               {"20.01.2024", "03.02.2024"},
                                               {"20/01/2024", "03/02/2024"},
                                               {"1/20/2024", "2/3/2024"},
                                               {"20-Jan-24", "3-Feb-24"},
                                               {"\"January 20, 2024\"", "\"February 3, 2024\""},
                                               {"2024-01-20T01:00:00+01:00", "2024-02-03 00:00"}})
    EXPECT_EQ(features(cells), (Floats{19742, 19756})) << cells[0];
  EXPECT_EQ(features({"2024-01-20 06:00:00", "1/20/2024 6:00 PM"}), (Floats{19742.25, 19742.75}));
  EXPECT_TRUE(refuses(table("f", {"2024-01-20", "2024-01-21", "soon"}), kLink, {"line 4", "date"}));
}

TEST_F(NodeTables, AskWhichIsTheDayAndRememberIt) {
  const Names open{"01/02/2024", "03/02/2024"};
  EXPECT_TRUE(refuses(table("f", open), kLink, {"--date-order dmy", "--date-order mdy"}));
  options = load(table("f", {"20/01/2024", "03/02/2024"}), kLink).preprocessing;
  EXPECT_EQ(features(open), (Floats{19754, 19756}));
  options = {.columns = {.date_order = DateOrder::MonthFirst}, .scale_features = false};
  EXPECT_EQ(features(open), (Floats{19724, 19784}));
}

TEST_F(NodeTables, AskAboutCenturiesAndThousandsThatAreOpen) {
  EXPECT_TRUE(refuses(table("f", {"15-Mar-49", "15-Mar-50"}), kLink, {"line 2", "four digits"}));
  EXPECT_TRUE(refuses("id;f\n0;1.200\n1;950\n", kLink, {"'1.200'", "--decimal"}));
}

TEST_F(NodeTables, KnowAModelsCategoriesInAnotherSpelling) {
  options.columns.categorical = {"f"};
  options = load(table("f", {"01", "02", "M"}), kLink).preprocessing;
  EXPECT_EQ(features({"2", "m"}), (Floats{0, 1, 0, 0, 0, 1}));
}

TEST_F(NodeTables, GiveEachElementOfAVectorAFeature) {
  for (const Names& cells : std::vector<Names>{{"\"1.0, 0.0\"", "\"0.0, 1.0\""},
                                               {"\"[1, 0]\"", "\"[0, 1]\""},
                                               {"[1. 0.]", "[0. 1.]"},
                                               {"\"1,0\"", "\"0,1\""}})
    EXPECT_EQ(features(cells), (Floats{1, 0, 0, 1})) << cells[0];
  EXPECT_TRUE(refuses(table("f", {"[1 2]", "[1 2 3]"}), kLink, {"line 3", "2 numbers"}));
}

TEST_F(NodeTables, LeaveOutIdsUnlessAsked) {
  const std::string nodes = table(
      "customer_id,f", 30, [](int row) { return fmt::format("{},{}", 70'000 + 3 * row, row % 2); });
  const Dataset data = load(nodes, kLink);
  EXPECT_EQ(data.num_features(), 1);
  const Encoding encoding = data.preprocessing.encoding.value_or(Encoding());
  EXPECT_EQ(detail::column_roles(encoding.node_roles, encoding.nodes),
            (Names{"id: id", "features: f", "left out as an id: customer_id"}));
  options.columns.features = {"id"};
  EXPECT_EQ(load(nodes, kLink).num_features(), 30);
}

TEST_F(NodeTables, SayWhenOneColumnDecidesTheLabel) {
  load(table("status,noise,label", 40,
             [](int row) {
               return fmt::format("{},{},{}", row % 2 == 0 ? "open" : "shut", row % 5, row % 2);
             }),
       kLink);
  EXPECT_TRUE(contains(notes, "the column 'status' decides the label"));
}

TEST_F(NodeTables, UseThousandsOfCategoriesThatRepeat) {
  const auto town = [](int row) { return fmt::format("town {}", row % 2001); };
  EXPECT_EQ(load(table("town", 20'010, town), kLink).num_features(), 2001);
}

TEST_F(NodeTables, AreReadAsTheyWereForAModelOfFormat1) {
  options.version = 1;
  const Dataset data =
      load(table("customer_id,opened,label", {"7,20240120,-1", "9,20240120,0"}), kLink);
  EXPECT_EQ(data.x.to_vector<float>(), (Floats{7, 20240120, 9, 20240120}));
  EXPECT_EQ(data.class_names, (Names{"-1", "0"}));
}

}  // namespace
}  // namespace edgefuse::testing
