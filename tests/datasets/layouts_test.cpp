// Every layout but tables, .npz under PyG's names, and Planetoid.

#include <edgefuse/core/creation.h>
#include <edgefuse/datasets/formats/hdf5.h>
#include <edgefuse/datasets/save.h>

#include "datasets/tables.h"

namespace edgefuse::testing {
namespace {

namespace fs = std::filesystem;

const Floats kFeatures{1, 3, 0, 0, 2, 2};
const Integers kEdgeIndex{0, 1, 2, 1, 2, 1};

Integers edges_of(const Dataset& data) { return data.graph.edge_index().to_vector<int64_t>(); }

class Layouts : public Tables {
 protected:
  Dataset load_folder(const std::map<std::string, std::string>& files) const {
    for (const auto& [name, text] : files)
      detail::write_file_atomically(scratch("set") / name, text);
    return load_dataset(scratch("set"));
  }
};

TEST_F(Layouts, AmazonsSparseArrays) {
  const Dataset data = load_dataset(fixture("layouts/amazon.npz"));
  EXPECT_EQ(data.x.to_vector<float>(), kFeatures);
  EXPECT_EQ(edges_of(data), kEdgeIndex);
  EXPECT_EQ(data.edge_weight.to_vector<float>(), (Floats{2, 1, 1}));
  EXPECT_EQ(data.y.to_vector<int64_t>(), (Integers{1, 0, 2}));
  EXPECT_EQ(data.class_names, (Names{"a", "bé", "=c"}));
}

TEST_F(Layouts, ArraysOneToAFile) {
  const fs::path folder = fixture("layouts");
  for (const Dataset& data : {load_dataset(folder), load_dataset(folder / "h5py.h5"),
                              load_graph(folder / "x.npy", folder / "edge_index.npy",
                                         {.columns = {.label = {folder / "y.npy"}}}),
                              load_graph(folder / "x.mtx", folder / "adjacency.mtx",
                                         {.columns = {.label = {folder / "y.npy"}}})}) {
    EXPECT_EQ(data.x.to_vector<float>(), kFeatures);
    EXPECT_EQ(edges_of(data), kEdgeIndex);
    EXPECT_EQ(data.y.to_vector<int64_t>(), (Integers{1, 0, 2}));
  }
  EXPECT_EQ(*load_dataset(folder / "h5py.h5").ids, (Names{"p", "qq", "r"}));
  EXPECT_EQ(edges_of(load_dataset(folder / "csc.npz")), (Integers{0, 2, 1, 1, 1, 2}));
}

TEST_F(Layouts, MatrixMarket) {
  const std::string banner = "%%MatrixMarket matrix coordinate ";
  const Dataset data = load("", banner + "Pattern SYMMETRIC\r\n% note\r\n4 4 2\r\n2 1\r\n3 3\r\n");
  EXPECT_EQ(data.num_nodes(), 4);
  EXPECT_EQ(edges_of(data), (Integers{1, 0, 2, 0, 1, 2}));
  EXPECT_FALSE(data.edge_weight.defined());
  EXPECT_EQ(load("", "%%MatrixMarket matrix array real skew-symmetric\n2 2\n3\n")
                .edge_weight.to_vector<float>(),
            (Floats{3, -3}));
  EXPECT_TRUE(refuses("", banner + "real general\n2 2 2\n1 2 1\n", {"ends after 1 of its 2"}));
  EXPECT_TRUE(refuses("", banner + "real general\n2 2 1\n0 2 1\n", {"line 3", "outside"}));
  EXPECT_TRUE(refuses("", banner + "complex general\n2 2 0\n", {"'complex'"}));
  EXPECT_TRUE(refuses("", banner + "real general\n2000000000 2000000000 0\n", {"far too many"}));
}

TEST_F(Layouts, RefusesSizesThatTheEntriesDoNotBearOut) {
  const std::string banner = "%%MatrixMarket matrix coordinate pattern general\n";
  EXPECT_TRUE(refuses("", banner + "16000000 16000000 1\n1 2\n", {"16000000 nodes, far too many"}));
  std::string repeats = banner + "500000 500000 10000\n";
  for (int entry = 0; entry < 10'000; ++entry) repeats += "1 2\n";
  EXPECT_TRUE(refuses("", repeats, {"at most 2 of them"}));
  EXPECT_TRUE(refuses(banner + "2 8000000 1\n1 2\n", "0,1\n", {"8000000 columns, far too many"}));
  EXPECT_EQ(load("", banner + "100000 100000 1\n1 2\n").num_nodes(), 100'000);
  EXPECT_TRUE(fails_with(
      [&] {
        load_folder({{"T_A.txt", "1, 2\n"},
                     {"T_graph_indicator.txt", "1\n1\n"},
                     {"T_node_labels.txt", "0\n99999\n"}});
      },
      {"node labels span 100000 values"}));
}

TEST_F(Layouts, OgbsNodeSets) {
  const Dataset data = load_folder({{"raw/edge.csv", "0,1\n1,2\n2,1\n"},
                                    {"raw/num-node-list.csv", "3\n"},
                                    {"raw/node-feat.csv", "1,3\n0,0\n2,2\n"},
                                    {"raw/node-label.csv", "1\n0\n2\n"},
                                    {"split/time/train.csv", "2\n0\n"},
                                    {"split/time/valid.csv", "1\n"}});
  EXPECT_EQ(data.x.to_vector<float>(), kFeatures);
  EXPECT_EQ(edges_of(data), kEdgeIndex);
  EXPECT_EQ(data.train.to_vector<int64_t>(), (Integers{0, 2}));
  EXPECT_TRUE(same_data(load_dataset(scratch("set/raw")), data));
  EXPECT_TRUE(fails_with([&] { load_folder({{"raw/edge.csv", "0,1\n1,x\n"}}); },
                         {"edge.csv: line 2, column 2"}));
  EXPECT_TRUE(fails_with([&] { load_folder({{"raw/edge.csv", "0\n1\n"}}); }, {"two nodes"}));
  EXPECT_TRUE(fails_with(
      [&] { load_folder({{"raw/edge.csv", "0,1\n1,2\n"}, {"raw/num-edge-list.csv", "3\n"}}); },
      {"counts 3 edges, but there are 2"}));
  EXPECT_TRUE(same_data(load_folder({{"raw/edge.csv", "\"0\",\" 1\"\n1,2\n2,1\n"}}), data));
}

TEST_F(Layouts, PlainNumbersAsSpreadsheetsAndRSaveThem) {
  const Dataset data = load_folder({{"raw/edge.csv", "0,1e+00,\n1,2,\n2,1,\n"},
                                    {"raw/num-node-list.csv", "3\n"},
                                    {"raw/node-label.csv", "1,\n0,\n1,\n"}});
  EXPECT_EQ(edges_of(data), kEdgeIndex);
  EXPECT_EQ(data.task, Task::Classification);
  EXPECT_TRUE(fails_with([&] { load_folder({{"raw/edge.csv", "0,1\n#REF!,2\n"}}); },
                         {"line 2, column 1", "#REF!"}));
}

TEST_F(Layouts, AMatrixMarketFileNeedsItsBanner) {
  detail::write_file_atomically(scratch("edges.mtx"), "3 3 1\n1 2 1\n");
  EXPECT_TRUE(fails_with([&] { load_graph("", scratch("edges.mtx")); }, {"%%MatrixMarket"}));
}

TEST_F(Layouts, PairsCannotNameIdsThatRepeat) {
  Dataset data = load("", "source,target\na,b\nb,c\n");
  data.ids = std::make_shared<Names>(Names{"a", "a", "c"});
  EXPECT_TRUE(
      fails_with([&] { load_pairs(scratch("edges.csv"), data); }, {"nodes 0 and 1", "same id"}));
}

TEST_F(Layouts, SetsOfGraphs) {
  const Dataset ogb = load_folder({{"raw/edge.csv", "0,1\n0,1\n1,0\n"},
                                   {"raw/num-node-list.csv", "2\n2\n"},
                                   {"raw/num-edge-list.csv", "2\n1\n"},
                                   {"raw/graph-label.csv", "1\n0\n"}});
  fs::remove_all(scratch("set"));
  const Dataset tu = load_folder({{"T_A.txt", "1, 2\n1, 2\n4, 3\n"},
                                  {"T_graph_indicator.txt", "1\n1\n2\n2\n"},
                                  {"T_graph_labels.txt", "1\n-1\n"},
                                  {"T_node_labels.txt", "1\n2\n2\n1\n"},
                                  {"T_node_attributes.txt", "5\n6\n7\n8\n"}});
  for (const Dataset& data : {ogb, tu}) {
    EXPECT_EQ(edges_of(data), (Integers{0, 0, 3, 1, 1, 2}));
    EXPECT_EQ(summarize(data).duplicate_edges, 1);
    EXPECT_EQ(data.batch.index().to_vector<int64_t>(), (Integers{0, 0, 1, 1}));
    EXPECT_EQ(data.graph_y.to_vector<int64_t>(), (Integers{1, 0}));
  }
  EXPECT_EQ(tu.x.to_vector<float>(), (Floats{5, 1, 0, 6, 0, 1, 7, 0, 1, 8, 1, 0}));
  save_dataset(tu, scratch("tu.h5"));
  EXPECT_TRUE(identical(load_dataset(scratch("tu.h5")).graph_y, tu.graph_y));
  EXPECT_TRUE(fails_with([&] { load_folder({{"T_A.txt", "2, 3\n"}}); }, {"joins two graphs"}));
}

TEST_F(Layouts, OurHdf5KeepsAllAndNoticesDamage) {
  options = {.normalize_features = true};
  const Dataset data =
      load("id,f,g,label\né,1,2,0.5\nb,3,4,\nc,5,6,7\n", "source,target,weight\né,b,2\nc,b,3\n");
  const fs::path file = scratch("graph.h5");
  save_dataset(data, file);
  const Dataset again = load_dataset(file, {.normalize_features = true});
  for (const auto part : {&Dataset::x, &Dataset::train, &Dataset::val, &Dataset::test,
                          &Dataset::edge_weight, &Dataset::edge_attr}) {
    EXPECT_TRUE(identical(again.*part, data.*part));
  }
  EXPECT_EQ(again.task, Task::Regression);
  EXPECT_EQ(again.y.to_vector<float>().back(), 7);
  EXPECT_EQ(*again.ids, *data.ids);
  EXPECT_EQ(again.preprocessing.encoding, data.preprocessing.encoding);

  detail::Hdf5Contents contents = detail::load_hdf5(file);
  std::string bytes = detail::read_file(file);
  for (const size_t size : {size_t{0}, size_t{100}, bytes.size() / 2, bytes.size() - 17}) {
    std::filesystem::remove(file);
    detail::write_file_atomically(file, bytes.substr(0, size));
    EXPECT_TRUE(fails_with([&] { load_dataset(file); }, {"graph.h5", "cut short"})) << size;
  }
  ++bytes[bytes.size() / 2];
  detail::write_file_atomically(file, bytes);
  EXPECT_TRUE(fails_with([&] { load_dataset(file); }, {"damaged"}));
  contents.attributes["format_version"] = std::to_string(3);
  detail::save_hdf5(file, contents);
  EXPECT_TRUE(fails_with([&] { load_dataset(file); }, {"version is 3", "newer edgefuse"}));
}

}  // namespace
}  // namespace edgefuse::testing
