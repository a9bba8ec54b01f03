// What becomes of a table's columns, and what is written back.

#include <cmath>

#include <fmt/format.h>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/datasets/formats/npy.h>
#include <edgefuse/datasets/save.h>

#include "datasets/tables.h"

namespace edgefuse::testing {
namespace {

const std::string kEdge = "source,target\na,b\n";

TEST_F(Tables, ScaleNumbersFillGapsAndRepeatThatOnOtherFiles) {
  options.scale_features = true;
  const Dataset data = load(
      "id,age,share,town,member,label\na,10,0.5,Oslo,yes,x\nb,30,,oslo,NO,y\nc,N/A,0.25,,True,x\n",
      kEdge);
  EXPECT_EQ(data.x.to_vector<float>(), (Floats{-1, 0.5, 1, 1, 1, 0.375, 1, 0, 0, 0.25, 0, 1}));
  EXPECT_TRUE(contains(notes, "empty cells of 'age' with 20, 'share' with 0.375"));

  options = data.preprocessing;
  const Dataset other =
      load("Member,TOWN,share,extra,age,id\nno,Rome,,1,50,a\nno,OSLO,1,2,20,b\n", kEdge);
  EXPECT_EQ(other.x.to_vector<float>(), (Floats{3, 0.375, 0, 0, 0, 1, 1, 0}));
  EXPECT_TRUE(contains(notes, "never saw, in 'town'"));
  EXPECT_FALSE(other.y.defined());
  EXPECT_TRUE(refuses("id,age\na,1\nb,2\n", kEdge, {"no column 'share'"}));
}

TEST_F(Tables, LeaveOutNamesUnlessAsked) {
  std::string nodes = "id,name,zip,f\n";
  for (char id = 'a'; id < 'k'; ++id)
    nodes += fmt::format("{0},Mr {0}{0},{1},1\n", id, 1000 + id % 2);
  EXPECT_EQ(load(nodes, kEdge).num_features(), 2);
  EXPECT_TRUE(contains(notes, "leaving out 'name'"));
  options.columns = {.ignore = {"F"}, .categorical = {"zip", "name"}};
  EXPECT_EQ(load(nodes, kEdge).num_features(), 12);
  options.columns = {.features = {"id"}};
  EXPECT_EQ(load(nodes, kEdge).num_features(), 10);
}

TEST_F(Tables, OfEdgesAloneHaveNoColumnsOfNodes) {
  options.columns.features = {"id"};
  EXPECT_TRUE(refuses("", kEdge, {"no table of nodes", "'id'"}));
}

TEST_F(Tables, GiveReverseEdgesTheirWeightsAndFeatures) {
  options.undirected = true;
  const Dataset data = load("id\na\nb\nc\n",
                            "Id,Source,Target,Type,Weight,kind\n0,a,b,Directed,2,x\n1,b,a,Directed,"
                            "3,x\n2,c,a,Directed,4,y\n3,c,a,Directed,,x\n");
  EXPECT_EQ(data.graph.edge_index().to_vector<int64_t>(), (Integers{0, 1, 2, 2, 0, 1, 0, 0, 0, 2}));
  EXPECT_EQ(data.edge_weight.to_vector<float>(), (Floats{2, 3, 4, 1, 4}));
  EXPECT_EQ(data.edge_attr.to_vector<float>(),
            (Floats{2, 1, 0, 3, 1, 0, 4, 0, 1, 1, 1, 0, 4, 0, 1}));

  options = {.scale_features = false};
  options = load("id\na\nb\n", "source,target,weight\na,b,2\nb,a,3\n").preprocessing;
  EXPECT_EQ(load("id\na\nb\n", "a b 7\n").edge_attr.item(), 7);
}

TEST_F(Tables, TellTheTaskFromTheLabels) {
  const Dataset classes = load("id,f,label\na,1,10.0\nb,1,9\nc,1,NaN\nd,1,10\n", kEdge);
  EXPECT_EQ(classes.class_names, (Names{"9", "10"}));
  EXPECT_EQ(classes.y.to_vector<int64_t>(), (Integers{1, 0, -1, 1}));
  EXPECT_EQ(load("id,f,label\na,1,none\nb,1,Mild\nc,1,mild\n", kEdge).class_names,
            (Names{"Mild", "none"}));
  load("id,f,label\na,1,art\nb,1,art\nc,1,art\nTotal,5,art.\n", kEdge);
  EXPECT_TRUE(contains(notes, "'art.' has only one node"));
  EXPECT_TRUE(contains(notes, "line 5, 'Total'"));
  EXPECT_EQ(load("id,f,label\na,1,x\nb,2,y\nTotal,3,\n", kEdge).num_nodes(), 2);
  EXPECT_TRUE(refuses("id,f,label\na,1,-1.000e+00\nb,1,2.000e+00\n", kEdge, {"--unlabelled"}));
  EXPECT_FALSE(load("id,x,y\na,1,2\nb,3,4\n", kEdge).y.defined());

  std::string ages = "id,f,label\n";
  for (char id = 'a'; id < 'm'; ++id) ages += fmt::format("{},1,{}\n", id, std::min(id - 70, 37));
  EXPECT_EQ(load(ages, kEdge).task, Task::Classification);
  EXPECT_TRUE(contains(notes, "--task regression"));

  const Dataset prices = load("id,f,label\na,1,2.5\nb,1,\n", kEdge);
  EXPECT_EQ(prices.task, Task::Regression);
  EXPECT_TRUE(std::isnan(prices.y.to_vector<float>().back()));
  EXPECT_EQ(prices.train.to_vector<int64_t>(), Integers{0});

  EXPECT_FALSE(contains(notes, "float32"));
  load("id,f,label\na,1,1700000000.5\nb,1,1700000050\n", kEdge);
  EXPECT_TRUE(contains(notes, "float32 rounds 'label' by up to 50"));

  options.columns.label = {"p", "q"};
  const Dataset flags = load("id,f,p,q\na,1,1,0\nb,1,true,1\n", kEdge);
  EXPECT_EQ(flags.task, Task::MultiLabel);
  options.columns.label.clear();
  options.task = Task::MultiLabel;
  const Dataset lists = load("id,f,labels\na,1,p\nb,1,q; p\n", kEdge);
  EXPECT_TRUE(identical(lists.y, flags.y));
  EXPECT_EQ(lists.class_names, flags.class_names);
}

TEST_F(Tables, AreSplitByAColumnOrClassByClass) {
  for (const char* nodes : {"id,label,Split\na,x,Train\nb,y,validation\nc,x,TEST\nd,,test\ne,x,\n",
                            "id,label,train_mask,val_mask,test_mask\na,x,1,0,0\nb,y,0,True,0\nc,x,"
                            "0,0,1\nd,,0,0,1\ne,x,0,0,0\n"}) {
    const Dataset data = load(nodes, kEdge);
    EXPECT_EQ(cat({data.train, data.val, data.test}).to_vector<int64_t>(), (Integers{0, 1, 2}));
    EXPECT_TRUE(contains(notes, "1 unlabelled"));
    EXPECT_FALSE(contains(notes, "overlap"));
  }
  EXPECT_TRUE(
      refuses("id,label,split\na,x,trian\nb,y,test\n", "", {"line 2, column 3", "'trian'"}));

  std::string nodes = "id,f,label\n";
  for (int node = 0; node < 120; ++node)
    nodes += fmt::format("{},1,{}\n", node, node < 100 ? "big" : node < 110 ? "small" : "");
  const Dataset data = load(nodes, "0,1\n");
  EXPECT_EQ((Integers{data.train.numel(), data.val.numel(), data.test.numel()}),
            (Integers{66, 22, 22}));
  EXPECT_EQ(data.y.rows(data.val).sum().item(), 2);
  EXPECT_EQ(cat({data.train, data.val, data.test}).sum().item(), 109 * 110 / 2);
  EXPECT_TRUE(identical(load(nodes, "0,1\n").test, data.test));
  options.split_seed = 1;
  EXPECT_FALSE(identical(load(nodes, "0,1\n").test, data.test));
}

TEST_F(Tables, AreAnsweredInTheUsersWordsWithNoFormula) {
  Dataset data = load("id,f,label\n=1+1,1,@a\n\"b,c\",1,z\n-5,1,z\n", "=1+1,-5\n");
  const Tensor outputs = tensor<float>({200, 0, -200, 1, 0, 0}, {3, 2});
  const auto saved = [&] { return detail::read_file(scratch("out.csv")); };
  save_predictions(data, outputs, scratch("out.csv"));
  EXPECT_EQ(saved(), "id,prediction,p_@a,p_z\n'=1+1,'@a,1,0\n\"b,c\",z,0,1\n-5,'@a,0.5,0.5\n");
  data.task = Task::MultiLabel;
  save_predictions(data, outputs + 200, scratch("out.csv"));
  EXPECT_EQ(saved(), "id,prediction,p_@a,p_z\n'=1+1,'@a|z,1,1\n\"b,c\",z,0.5,1\n-5,'@a|z,1,1\n");
  data.task = Task::Regression;
  save_predictions(data, outputs.slice(1, 0, 1), scratch("out.csv"));
  EXPECT_EQ(saved(), "id,prediction\n'=1+1,200\n\"b,c\",-200\n-5,0\n");
  save_attention(data, {{data.graph, tensor<float>({0.25, 1}, {1, 2})}}, scratch("out.csv"));
  EXPECT_EQ(saved(), "layer,source,target,head,weight\n0,'=1+1,-5,0,0.25\n0,'=1+1,-5,1,1\n");
  save_node_values(data, outputs, scratch("out.npy"));
  EXPECT_TRUE(identical(detail::read_npy(scratch("out.npy")).numbers(), outputs));
}

}  // namespace
}  // namespace edgefuse::testing
