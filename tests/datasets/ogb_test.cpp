// What OGB's own reader makes of its layout.

#include <map>

#include <zip.h>

#include <edgefuse/datasets/hetero_dataset.h>
#include <edgefuse/datasets/save.h>

#include "datasets/tables.h"

namespace edgefuse::testing {
namespace {

class Ogb : public Sandbox {
 protected:
  using Files = std::map<std::string, std::string>;

  /// `files` are added to `others`, or replace them.
  Dataset load(const std::string& name, Files files, const Files& others, int version = 2) const {
    files.insert(others.begin(), others.end());
    std::filesystem::remove_all(scratch(name));
    for (const auto& [file, text] : files)
      detail::write_file_atomically(scratch(name) / file, text);
    return load_dataset(scratch(name), {.version = version});
  }

  static Integers ends(const Dataset& data) { return data.graph.edge_index().to_vector<int64_t>(); }

  static Integers ones_in(const Tensor& matrix, int64_t row) {
    Integers columns;
    const Floats values = matrix.select(0, row).to_vector<float>();
    for (int64_t column = 0; column < std::ssize(values); ++column) {
      if (values[column] != 0) columns.push_back(column);
    }
    return columns;
  }

  const Files molecules{
      {"raw/num-node-list.csv", "2\n2\n"},
      {"raw/num-edge-list.csv", "1\n1\n"},
      {"raw/edge.csv", "0,1\n1,0\n"},
      {"raw/node-feat.csv",
       "5,0,4,5,3,0,2,0,0\n7,0,2,5,1,0,2,0,0\n0,0,0,0,0,0,0,0,0\n118,4,11,11,9,5,5,1,1\n"},
      {"raw/edge-feat.csv", "0,0,0\n3,2,1\n"},
      {"raw/graph-label.csv", "1\n0\n"}};
  const Files unlabelled{{"raw/num-node-list.csv", "4\n"},
                         {"raw/edge.csv", "0,1\n0,1\n2,2\n"},
                         {"raw/node-feat.csv", "1\n2\n3\n4\n"}};
  const Files::value_type labels{"raw/node-label.csv", "1\n0\n1\n0\n"};
  const Integers as_listed{0, 0, 2, 1, 1, 2};
  const Integers both_ways{0, 1, 0, 1, 2, 2, 1, 0, 1, 0, 2, 2};
};

TEST_F(Ogb, MoleculesGetReverseEdgesAndOgbsCategoriesUnderAnyName) {
  const Dataset data = load("mine", {}, molecules);
  EXPECT_EQ(ends(data), (Integers{0, 1, 3, 2, 1, 0, 2, 3}));
  EXPECT_EQ(data.x.shape(), (Shape{4, 174}));
  EXPECT_EQ(ones_in(data.x, 2), (Integers{0, 119, 124, 136, 148, 158, 164, 170, 172}));
  EXPECT_EQ(ones_in(data.x, 3), (Integers{118, 123, 135, 147, 157, 163, 169, 171, 173}));
  EXPECT_EQ(data.edge_attr.shape(), (Shape{4, 13}));
  EXPECT_EQ(ones_in(data.edge_attr, 1), (Integers{0, 5, 11}));
  EXPECT_EQ(ones_in(data.edge_attr, 2), (Integers{3, 7, 12}));

  save_dataset(data, scratch("converted.h5"));
  const Dataset converted = load_dataset(scratch("converted.h5"));
  EXPECT_TRUE(identical(converted.x, data.x));
  EXPECT_EQ(ends(converted), ends(data));

  const Files listed_twice{{"raw/num-edge-list.csv", "2\n2\n"},
                           {"raw/edge.csv", "0,1\n1,0\n1,0\n0,1\n"},
                           {"raw/edge-feat.csv", "0,0,0\n0,0,0\n3,2,1\n3,2,1\n"}};
  EXPECT_EQ(ends(load("new", listed_twice, molecules)), ends(data));
  EXPECT_TRUE(
      fails_with([&] { load("ogbg_molnew", {{"raw/edge-feat.csv", "0,0,0\n5,0,0\n"}}, molecules); },
                 {"edge-feat: row 2, column 1 is 5", "0 to 4"}));
}

TEST_F(Ogb, AModelOfVersion1GetsTheFilesAsTheyAre) {
  const Dataset data = load("ogbg_molhiv", {{"raw/edge_weight.csv", "2\n3\n"}}, molecules, 1);
  EXPECT_EQ(ends(data), (Integers{0, 3, 1, 2}));
  EXPECT_EQ(data.x.select(0, 0).to_vector<float>(), (Floats{5, 0, 4, 5, 3, 0, 2, 0, 0}));
  EXPECT_EQ(data.edge_attr.shape(), (Shape{2, 3}));
  EXPECT_FALSE(data.edge_weight.defined());
  EXPECT_EQ(data.preprocessing.version, 1) << "a resumed run must go on reading them so";
}

TEST_F(Ogb, ASetIsToldByItsNameOrElseByItsSplit) {
  for (const char* name : {"ogbn_products", "ogbn-proteins", "ogbg_ppa", "ogbl_ddi", "OGBL-collab"})
    EXPECT_EQ(ends(load(name, {}, unlabelled)), both_ways) << name;
  EXPECT_EQ(ends(load_dataset(scratch("ogbl_ddi/raw"))), both_ways);
  for (const std::string split : {"sales_ranking", "species"})
    EXPECT_EQ(ends(load("mine", {labels, {"split/" + split + "/train.csv", "0"}}, unlabelled)),
              both_ways);
  EXPECT_EQ(ends(load("mine", {labels, {"split/time/train.csv", "0"}}, unlabelled)), as_listed);
  EXPECT_EQ(ends(load("mine", {{"split/time/train.pt", ""}}, unlabelled)), as_listed);
  EXPECT_EQ(ends(load("ogbn_arxiv", {labels, {"split/species/train.csv", "0"}}, unlabelled)),
            as_listed);

  zip_t* archive = zip_open(scratch("ogbn-products.zip").c_str(), ZIP_CREATE, nullptr);
  for (const auto& [name, text] : unlabelled)
    zip_file_add(archive, name.c_str(), zip_source_buffer(archive, text.data(), text.size(), 0), 0);
  ASSERT_EQ(zip_close(archive), 0);
  EXPECT_EQ(ends(load_dataset(scratch("ogbn-products.zip"))), both_ways);
}

TEST_F(Ogb, EdgeWeightsGoBothWays) {
  const Dataset data =
      load("mine", {{"raw/edge_weight.csv", "1\n2\n3\n"}, {"split/time/train.pt", ""}}, unlabelled);
  EXPECT_EQ(ends(data), both_ways);
  EXPECT_EQ(data.edge_weight.to_vector<float>(), (Floats{1, 1, 2, 2, 3, 3}));
}

TEST_F(Ogb, ASplitThatTorchSavedIsUsedOrRefusedByName) {
  const auto with_split = [&](const std::string& file, const std::string& saved) {
    return load("mine", {labels, {"split/own/" + file, detail::read_file(fixture(saved))}},
                unlabelled);
  };
  for (const char* saved : {"torch/tensors.pt", "torch/arrays.pt"}) {
    const Dataset data = with_split("split_dict.pt", saved);
    EXPECT_EQ(data.train.to_vector<int64_t>(), (Integers{0, 2})) << saved;
    EXPECT_EQ(data.val.to_vector<int64_t>(), Integers{1}) << saved;
    EXPECT_EQ(data.test.to_vector<int64_t>(), Integers{3}) << saved;
  }
  EXPECT_TRUE(fails_with([&] { with_split("split_dict.pt", "torch/nested.pt"); },
                         {"split_dict.pt", "train.csv"}));
  EXPECT_TRUE(
      fails_with([&] { with_split("train.pt", "pickles/dense.2"); }, {"train.pt", "train.csv"}));
  EXPECT_TRUE(
      fails_with([&] { with_split("train.npy", "layouts/y.npy"); }, {"split/own", "train.csv"}));
}

TEST_F(Ogb, ARowWithNoLabelIsLeftOutOfItsSplit) {
  for (const char* rows : {"1,1\nnan,nan\n0,\nnan,nan\n", "1,1\n,\n0,\n,\n",
                           "1\r\n\"\"\r\n0\r\n\"\"", "1.5\n\n0\n\n"}) {
    const Dataset data =
        load("mine", {{"raw/node-label.csv", rows}, {"split/own/train.csv", "0\n1\n2\n3\n"}},
             unlabelled);
    EXPECT_EQ(data.train.to_vector<int64_t>(), (Integers{0, 2})) << rows;
  }
  EXPECT_TRUE(fails_with([&] { load("mine", {{"raw/node-label.csv", "1\n0\n1\n"}}, unlabelled); },
                         {"must be [4]"}));
}

TEST_F(Ogb, RefusesANodeCountThatNothingBearsOut) {
  std::string edges;
  for (int edge = 0; edge < 1000; ++edge) edges += "0,1\n";
  EXPECT_TRUE(fails_with(
      [&] { load("mine", {{"raw/num-node-list.csv", "2000000"}, {"raw/edge.csv", edges}}, {}); },
      {"2000000 nodes, far too many"}));
}

TEST_F(Ogb, MolbaceHasOgbsCounts) {
  const auto folder = std::filesystem::path(users_data().value_or("")) / "ogb/ogbg_molbace";
  if (!exists(folder)) GTEST_SKIP() << "EDGEFUSE_DATA does not hold ogb/ogbg_molbace";
  const DatasetSummary summary = summarize(load_dataset(folder));
  EXPECT_EQ(summary.edges, 111'536);
  EXPECT_EQ(summary.one_way_edges, 0);
  EXPECT_EQ(summary.features, 174);
}

TEST_F(Ogb, TypedSetsAreJoinedAndComeApartAgain) {
  const Files mag{{"raw/num-node-dict.csv", "paper,author\n3,2\n"},
                  {"raw/triplet-type-list.csv", "author,writes,paper\npaper,cites,paper\n"},
                  {"raw/relations/author___writes___paper/edge.csv", "0,2\n1,0\n"},
                  {"raw/relations/paper___cites___paper/edge.csv", "1,2\n"},
                  {"raw/relations/paper___cites___paper/edge-feat.csv", "0.5\n"},
                  {"raw/node-feat/paper/node-feat.csv", "1,2\n3,4\n5,6\n"},
                  {"raw/node-label/paper/node-label.csv", "1\n0\n1\n"},
                  {"split/time/paper/train.csv", "2\n0\n"},
                  {"split/time/paper/test.csv", "1\n"}};
  const Dataset data = load("mag", {}, mag);
  EXPECT_EQ(data.id(2), "paper:0");
  EXPECT_EQ(data.train.to_vector<int64_t>(), (Integers{2, 4}));

  const HeteroDataset typed = to_hetero(data);
  EXPECT_EQ(typed.x.at("paper").to_vector<float>(), (Floats{1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(typed.x.at("author").to_vector<float>(), (Floats{1, 1}));
  EXPECT_EQ(typed.labelled, "paper");
  EXPECT_EQ(typed.y.rows(typed.test).item(), 0);
  const Graph& written = typed.graph[{"paper", "rev_writes", "author"}];
  EXPECT_EQ(written.edge_index().to_vector<int64_t>(), (Integers{2, 0, 0, 1}));
  EXPECT_EQ(typed.edge_attr.at({"paper", "rev_cites", "paper"}).item(), 0.5);

  EXPECT_TRUE(fails_with(
      [&] { load("mag", {{"raw/relations/author___writes___paper/edge.csv", "2,0\n"}}, mag); },
      {"author:writes:paper", "2"}));
  EXPECT_TRUE(
      fails_with([&] { load("mag", {{"raw/num-node-dict.csv", "paper,author\n4,2\n"}}, mag); },
                 {"'paper'", "counts 4"}));
}

}  // namespace
}  // namespace edgefuse::testing
