// Columns that say when a row came to be, which graph it is of, or which split a link is in.

#include <edgefuse/core/creation.h>
#include <edgefuse/datasets/save.h>
#include <edgefuse/datasets/transforms.h>

#include "datasets/tables.h"

namespace edgefuse::testing {
namespace {

class Times : public Tables {
 protected:
  Times() { options.columns.time = {"when"}; }

  const std::string nodes =
      "id,when,f,label\na,2024-03-01,1,x\nb,2024-01-01,2,y\nc,2024-01-01,3,x\nd,2024-02-01,4,y\n"
      "e,2024-01-15,5,x\nf,2025-01-01,6,\n";
};

TEST_F(Times, SplitTheLabelledRowsAndSurviveSaving) {
  options.undirected = true;
  const Dataset read = load(nodes, "source,target,when\na,b,1970-01-03 12:00\nb,c,1970-01-02\n");
  save_dataset(read, scratch("all.h5"));
  for (const Dataset& data : {read, load_dataset(scratch("all.h5"))}) {
    EXPECT_EQ(data.num_features(), 1);
    EXPECT_EQ(data.train.to_vector<int64_t>(), (Integers{1, 2, 4}));
    EXPECT_EQ(data.val.to_vector<int64_t>(), (Integers{3}));
    EXPECT_EQ(data.test.to_vector<int64_t>(), (Integers{0}));
    EXPECT_EQ(data.edge_time.to_vector<float>(), (Floats{2.5, 1, 2.5, 1}));
    EXPECT_TRUE(data.is_timed());
  }
  // Those of one time stay together, and no part goes empty.
  EXPECT_EQ(time_split(read, {0.2, 0.2, 0.6}).train.to_vector<int64_t>(), (Integers{1, 2}));
  EXPECT_EQ(time_split(read, {0.98, 0.01, 0.01}).val.to_vector<int64_t>(), (Integers{3}));
}

TEST_F(Times, KeepLaterRowsOutOfTheScales) {
  options.scale_features = true;
  const Encoding encoding =
      load(nodes, "source,target\na,b\n").preprocessing.encoding.value_or(Encoding());
  EXPECT_DOUBLE_EQ(encoding.nodes.at(0).shift, (2 + 3 + 5) / 3.0);
}

TEST_F(Times, ThatCannotBeUsedAreRefused) {
  EXPECT_TRUE(refuses(nodes, "source,target,when\na,b,2024-01-02\nb,c,soon\n",
                      {"edges.csv", "line 3", "'soon' is not a date"}));
  EXPECT_TRUE(
      refuses(nodes, "source,target,when\na,b,\nb,c,2024-01-02\n", {"line 2", "time is missing"}));
  EXPECT_TRUE(refuses(nodes, "source,target,when\na,b,1700000000\n", {"write both alike"}));
  EXPECT_TRUE(refuses("id,when,f,label\na,1,1,x\nb,1,2,y\nc,2,3,x\n", "source,target\na,b\n",
                      {"only 2 different times"}));
  EXPECT_TRUE(refuses("id,f\na,1\nb,2\n", "source,target\na,b\n", {"neither table", "'when'"}));
  options.add_degrees = true;
  EXPECT_TRUE(refuses(nodes, "source,target\na,b\n", {"degrees count later edges"}));
}

class ManyGraphs : public Tables {
 protected:
  const std::string edges = "graph_id,src_id,dst_id\nm2,1.0,0\nm1,0,1\n";
};

TEST_F(ManyGraphs, HaveIdsOfTheirOwnAndLabelsThatTheirNodesShare) {
  const Dataset data = load(
      "graph_id,node_id,atom,label,split\nm1,0,C,bad,train\nm2,0,C,good,test\nm1,1,O,bad,train\n"
      "m2,1,N,good,test\n",
      edges);
  EXPECT_EQ(data.graph.edge_index().to_vector<int64_t>(), (Integers{3, 0, 1, 2}));
  EXPECT_EQ(data.batch.index().to_vector<int64_t>(), (Integers{0, 1, 0, 1}));
  ASSERT_TRUE(data.labels_graphs());
  EXPECT_EQ(data.graph_y.to_vector<int64_t>(), (Integers{0, 1}));
  EXPECT_EQ(data.test.to_vector<int64_t>(), (Integers{1}));

  save_dataset(data, scratch("all.h5"));
  save_predictions(load_dataset(scratch("all.h5")), zeros({2, 2}), scratch("out.csv"),
                   {.truth = &data});
  EXPECT_EQ(detail::read_file(scratch("out.csv")),
            "graph,prediction,p_bad,p_good,label,split\nm1,bad,0.5,0.5,bad,train\n"
            "m2,bad,0.5,0.5,good,test\n");
}

TEST_F(ManyGraphs, TakeLabelsFromATableOfGraphs) {
  const std::string nodes = "graph_id,node_id,atom\nm1,0,C\nm1,1,O\nm2,0,C\nm2,1,N\n";
  detail::write_file_atomically(scratch("graphs.csv"), "energy,graph_id\n-2.5,m2\n1.5,m1\n");
  options.columns.label = {scratch("graphs.csv")};
  EXPECT_EQ(load(nodes, edges).graph_y.to_vector<float>(), (Floats{1.5, -2.5}));
  EXPECT_TRUE(refuses(nodes, edges + "m1,0,2\n", {"line 4", "'m1' has no node '2'"}));
  EXPECT_TRUE(refuses(nodes, "src_id,dst_id\n0,1\n", {"graph_id", "ids recur"}));
  EXPECT_TRUE(refuses(nodes + "m2,1,C\n", edges, {"line 6", "in the same graph"}));
  detail::write_file_atomically(scratch("graphs.csv"), "graph_id,energy\nm3,1.5\n");
  EXPECT_TRUE(refuses(nodes, edges, {"graphs.csv", "'m3' is not the id of a graph"}));
}

TEST_F(ManyGraphs, DoNotBecomeANodeTaskByOneSlip) {
  std::string nodes = "graph_id,node_id,f,label\n";
  for (int graph = 1; graph <= 12; ++graph)
    nodes += fmt::format("m{0},0,1,c{1}\nm{0},1,2,c{1}\n", graph, graph % 2);
  EXPECT_EQ(load(nodes + "m2,2,3,\n", edges).graph_y.numel(), 12);
  EXPECT_TRUE(refuses(nodes + "m2,2,3,c1\n", edges, {"'m2' differ", "--graph none"}));
}

TEST_F(ManyGraphs, KeepLabelsThatDifferOnTheNodes) {
  const std::string nodes = "id,graph_id,f,label\na,1,1,x\nb,1,2,y\nc,2,3,x\nd,2,4,x\n";
  const Dataset data = load(nodes, "source,target\na,b\n");
  EXPECT_EQ(data.y.numel(), 4);
  EXPECT_EQ(data.batch.num_graphs(), 2);
  EXPECT_TRUE(
      refuses(nodes, "source,target\na,b\nb,c\n", {"edge 2 joins two graphs", "--graph none"}));
  options.columns.graph = "none";
  EXPECT_FALSE(load(nodes, "source,target\nb,c\n").batch.defined());
}

}  // namespace
}  // namespace edgefuse::testing
