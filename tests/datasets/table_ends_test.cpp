// Which columns are an edge's ends, and which nodes those name.

#include <fmt/format.h>

#include "datasets/tables.h"

namespace edgefuse::testing {
namespace {

class EdgeTables : public Tables {
 protected:
  /// The edges, as in "a>b c>d".
  std::string links(const std::string& edges, const std::string& nodes = "") {
    const Dataset data = load(nodes, edges);
    const Integers ends = data.graph.edge_index().to_vector<int64_t>();
    const size_t count = ends.size() / 2;
    std::string text;
    for (size_t i = 0; i < count; ++i)
      text += fmt::format("{}{}>{}", i > 0 ? " " : "", data.id(ends[i]), data.id(ends[count + i]));
    return text;
  }
};

TEST_F(EdgeTables, TakeTheEndsThatNamesOrValuesShow) {
  EXPECT_EQ(links("txn_id,from_account,to_account,amount\n1,3,4,10.5\n2,4,1,7.25\n"), "3>4 4>1");
  EXPECT_EQ(links("when,ReceiverId,SenderId\n2024-01-01,1,2\n2024-01-02,2,3\n"), "2>1 3>2");
  EXPECT_EQ(links(":START_ID(P),since,:END_ID(P),:TYPE\n1,2001,2,KNOWS\n2,2005,3,KNOWS\n"),
            "1>2 2>3");
  EXPECT_EQ(links("ann\tknows\tbo\nbo\tknows\tcy\ncy\tlikes\tann\n"), "ann>bo bo>cy cy>ann");
  EXPECT_EQ(links("node_id\tnode_id\n0\t1\n1\t2\n"), "0>1 1>2");
}

TEST_F(EdgeTables, AskForEndsThatNothingShows) {
  const std::string edges = "a,b,c\n1,7,8\n2,8,9\n3,9,7\n4,7,9\n";
  EXPECT_TRUE(refuses("", edges, {"--source", "--target"}));
  options.columns = {.source = "b", .target = "c"};
  EXPECT_EQ(links(edges), "7>8 8>9 9>7 7>9");
}

TEST_F(EdgeTables, KeepUsersAndItemsApart) {
  const std::string rows = "1,1,5\n1,2,3\n2,1,4\n3,3,2\n3,4,1\n2,2,5\n";
  const Dataset ratings = load("", "userId,movieId,rating\n" + rows);
  EXPECT_EQ(ratings.num_nodes(), 7);
  EXPECT_EQ(summarize(ratings).self_loops, 0);
  EXPECT_EQ(load("", "user_id,friend_id,rating\n" + rows).num_nodes(), 4);

  EXPECT_TRUE(refuses("", "drug,protein,dose\n" + rows, {"--bipartite on", "--bipartite off"}));
  options.columns.bipartite = true;
  EXPECT_EQ(load("", "drug,protein,dose\n" + rows).num_nodes(), 7);
  options.columns.bipartite = false;
  EXPECT_EQ(load("", "userId,movieId,rating\n" + rows).num_nodes(), 4);
}

TEST_F(EdgeTables, WithNoHeaderAreAskedAboutIfTheyLookLikeRatingsOrTimes) {
  std::string ratings, tree;
  for (int row = 0; row < 200; ++row) {
    ratings += fmt::format("{}\t{}\n", 1 + row % 50, 1 + row % 13);
    tree += fmt::format("{}\t{}\n", row / 2, row + 1);
  }
  EXPECT_TRUE(refuses("", ratings, {"--bipartite on"}));
  EXPECT_EQ(load("", tree).num_nodes(), 201);
  EXPECT_TRUE(refuses("", "12 57 1082040961\n57 3 1082155839\n", {"--weight 3", "--weight none"}));
}

TEST_F(EdgeTables, FindAModelsSidesByName) {
  options = load("", "userId,movieId\n1,2\n2,2\n").preprocessing;
  for (const char* edges : {"user,movie\n1,2\n", "movie,user\n2,1\n", "item_id,user_id\n2,1\n"})
    EXPECT_EQ(links(edges), "userId:1>movieId:2") << edges;
}

TEST_F(EdgeTables, DropOrAddUnknownEndsOnlyWhenAsked) {
  const std::string nodes = "id,f,label\na,1,x\nb,3,y\n", edges = "from,to,w\na,b,1\nb,zz,2\n";
  EXPECT_TRUE(
      refuses(nodes, edges, {"line 3", "'zz'", "--unknown-ends drop", "--unknown-ends add"}));
  options.columns.unknown_ends = UnknownEnds::Drop;
  EXPECT_EQ(links(edges, nodes), "a>b");
  options.columns.unknown_ends = UnknownEnds::Add;
  EXPECT_EQ(links(edges, nodes), "a>b b>zz");
  const Dataset added = load(nodes, edges);
  EXPECT_EQ(added.x.to_vector<float>(), (Floats{1, 3, 2}));
  EXPECT_EQ(added.y.to_vector<int64_t>(), (Integers{0, 1, -1}));
}

TEST_F(EdgeTables, OfGephiAreUndirectedWhereTheySaySo) {
  const std::string nodes = "Id,Label,size\n0,Ann,1\n1,Bo,2\n2,Cy,1\n3,Di,2\n";
  const std::string edges = "Source,Target,Type,Id,Weight\n0,1,Undirected,0,1\n1,2,Directed,1,1\n";
  EXPECT_EQ(links(edges, nodes), "0>1 1>2 1>0");
  const Dataset data = load(nodes, edges);
  EXPECT_FALSE(data.y.defined());
  EXPECT_EQ(data.num_features(), 1);
}

TEST_F(EdgeTables, InOtherFormatsAreRefusedByName) {
  for (const auto& [text, name] : std::vector<std::pair<std::string, std::string>>{
           {"[[1, 2], [2, 3], [3, 1]]\n", "JSON"},
           {"{\"source\":1,\"target\":2}\n{\"source\":2,\"target\":3}\n", "JSON Lines"},
           {std::string("PAR1\x15\x04\x15\x10\0\0", 10), "Parquet"},
           {"<?xml version=\"1.0\"?>\n<graphml>\n</graphml>\n", "GraphML"},
           {"graph [\n  node [\n    id 0\n  ]\n]\n", "GML"}})
    EXPECT_TRUE(refuses("", text, {name, "convert it to CSV"}));
}

}  // namespace
}  // namespace edgefuse::testing
