#include "datasets/npz.h"

#include <cmath>

#include <fmt/format.h>

#include <edgefuse/core/creation.h>
#include <edgefuse/datasets/detail/files.h>
#include <edgefuse/datasets/formats/npy.h>
#include <edgefuse/datasets/formats/zip_archive.h>
#include <edgefuse/datasets/load.h>

namespace edgefuse::testing {
namespace {

TEST_F(Npz, ReadsWhatNumPyWrites) {
  const Dataset expected{.x = tensor<float>({1, 3, 0, 0, 2, 2}, {3, 2}),
                         .graph = Graph(tensor<int64_t>({0, 1, 2, 0, 1, 2, 1, 1}, {2, 4}), 3),
                         .y = tensor<int64_t>({1, 0, 2}),
                         .train = tensor<int64_t>({0, 2}),
                         .val = tensor<int64_t>({1}),
                         .test = empty({0}, {.dtype = DType::Int64})};
  for (const std::string name : {"stored", "deflated", "zip64"}) {
    const Dataset data = load_dataset(fixture("npz/" + name + ".npz"));
    EXPECT_EQ(data.name, name);
    EXPECT_TRUE(same_data(data, expected)) << name;
  }
}

TEST_F(Npz, NormalizesAndAddsReversesOnRequest) {
  const Dataset data =
      load_dataset(fixture("npz/stored.npz"), {.normalize_features = true, .undirected = true});
  EXPECT_TRUE(agree(data.x, tensor<float>({0.25, 0.75, 0, 0, 0.5, 0.5}, {3, 2})));
  EXPECT_EQ(data.graph.num_edges(), 5);
}

TEST_F(Npz, DecodesEveryDtypeInBothOrders) {
  const detail::ZipArchive archive(fixture("npz/dtypes.npz"));
  ASSERT_EQ(archive.names().size(), 22);
  for (const std::string& name : archive.names()) {
    detail::ZipMember member = archive.open(name);
    const Tensor array =
        detail::decode_npy(member.size(), [&](auto bytes) { member.read(bytes); }).numbers();
    EXPECT_TRUE(identical(array.to(DType::Float32), tensor<float>({0, 1, 2, 3, 100, 127}, {2, 3})))
        << name;
  }
}

TEST_F(Npz, KeepsSignsAndTheSmallestHalves) {
  EXPECT_EQ(read({{"x", npy<int8_t>("2L,", {-3, 4}, "'|i1'")}}).x.to_vector<float>(),
            (std::vector<float>{-3, 4}));
  EXPECT_EQ(read({{"x", npy<uint16_t>("2,", {0xbe00, 1}, "'<f2'")}}).x.to_vector<float>(),
            (std::vector<float>{-1.5, 0x1p-24}));
}

TEST_F(Npz, NeedsNeitherLabelsNorSplitsNorEdges) {
  const Dataset data = read({{"edge_index", npy("0,", {})}});
  EXPECT_FALSE(data.y.defined());
  EXPECT_EQ(summarize(data), (DatasetSummary{.nodes = 3, .features = 1, .isolated = 3}));
  EXPECT_EQ(data.train.shape(), Shape{0});
}

TEST_F(Npz, AcceptsEdgesAsRowsAndLabelsAsAColumn) {
  const Dataset data =
      read({{"edge_index", npy("3, 2", {0, 1, 0, 2, 1, 2})}, {"y", npy("3, 1", {1, NAN, -100})}});
  EXPECT_TRUE(identical(data.graph.edge_index(), tensor<int64_t>({0, 0, 1, 1, 2, 2}, {2, 3})));
  EXPECT_TRUE(identical(data.y, tensor<int64_t>({1, -1, -1})));
}

TEST_F(Npz, WarnsOfMembersThatItIgnores) {
  ::testing::internal::CaptureStderr();
  std::string bytes = detail::read_file(fixture("npz/stored.npz"));
  bytes.replace(bytes.rfind("val_mask.npy"), 12, "val_mask.txt");  // In the directory, at the end.
  bytes.replace(bytes.rfind("test_mask"), 9, "Test_mask");
  detail::write_file_atomically(scratch("renamed.npz"), bytes);
  EXPECT_EQ(load_dataset(scratch("renamed.npz")).val.numel(), 0);
  EXPECT_NE(::testing::internal::GetCapturedStderr().find("ignoring val_mask.txt, Test_mask"),
            std::string::npos);
}

TEST_F(Npz, RefusesWrongValues) {
  EXPECT_TRUE(refuses("x", npy("3, 1", {1, NAN, 3}), "feature 0 of node 1 is nan"));
  EXPECT_TRUE(refuses("x", npy("3, 1", {1, 2, 1e300}), "node 2 is inf"));
  EXPECT_TRUE(refuses("edge_index", npy("2, 1", {0, 1.5}), "edge 0 has the endpoint 1.5"));
  EXPECT_TRUE(refuses("edge_index", npy<int64_t>("2, 1", {0, -1}, "'<i8'"), "-1"));
  EXPECT_TRUE(
      refuses("edge_index", npy<int64_t>("2, 1", {0, 1099511627776}, "'<i8'"), "1099511627776"));
  EXPECT_TRUE(refuses("y", npy("3,", {0, 0.5, 1}), "label of node 1 is 0.5"));
  EXPECT_TRUE(refuses("val_mask", npy("3,", {0, 1, 2}), "2 at node 2"));
  const Arrays unlabelled = {{"y", npy("3,", {0, -1, 1})}, {"test_mask", npy("3,", {0, 1, 0})}};
  EXPECT_TRUE(fails_with([&] { read(unlabelled); }, {"'test_mask'", "node 1, which has no label"}));
}

TEST_F(Npz, RefusesWrongShapesAndTypes) {
  EXPECT_TRUE(refuses("x", npy("1, 1, 1", {1}), "[1, 1, 1]"));
  EXPECT_TRUE(refuses("edge_index", npy("3, 1", {0, 1, 2}), "must be [2, edges]"));
  EXPECT_TRUE(refuses("train_mask", npy("2,", {0, 1}), "must be [3]"));
  EXPECT_TRUE(refuses("x", npy("", {1}, "'|O'"), "Python objects"));
  EXPECT_TRUE(refuses("x", npy<char32_t>("1,", {U'a', U'b'}, "'<U2'"), "text"));
  EXPECT_TRUE(refuses("x", npy("1,", {1}, "'<c8'"), "'<c8'"));
  EXPECT_TRUE(refuses("x", npy("1,", {1}, "[('a', '<f8')]"), "named fields"));
  EXPECT_TRUE(refuses("x", npy("1000000, 1000000", {1}), "has 8 bytes of data"));
  EXPECT_TRUE(refuses("x", npy("three,", {1}), "header is malformed"));
  EXPECT_TRUE(refuses("x", "1,2,3\n4,5,6\n", "not in the .npy format"));
}

TEST_F(Npz, KeepsUnsignedIdsFrom2ToThe63) {
  const std::string huge = npy<uint64_t>("3,", {7, uint64_t{1} << 63U, UINT64_MAX}, "'<u8'");
  const Dataset data = read({{"ids", huge}});
  EXPECT_EQ(data.id(1), "9223372036854775808");
  EXPECT_EQ(data.id(2), "18446744073709551615");
  EXPECT_TRUE(refuses("x", huge, "does not fit in int64"));
}

TEST_F(Npz, NamesAPickleAndTheWayToConvertIt) {
  const std::string objects = npy("", {1}, "'|O'");
  EXPECT_TRUE(refuses("y", objects, "allow_pickle=True"));
  EXPECT_TRUE(
      fails_with([&] { read({{"shape", npy<int64_t>("2,", {3, 3}, "'<i8'")}, {"adj", objects}}); },
                 {"has adj, pickled", "allow_pickle=True"}));
  for (const char* file : {"pickles/sparse.4", "pickles/dense.2"})
    EXPECT_TRUE(refuses_file(detail::read_file(fixture(file)), "it is a pickle")) << file;
  EXPECT_TRUE(refuses_file(detail::read_file(fixture("torch/tensors.pt")), "torch.load"));
}

TEST_F(Npz, RefusesCountsThatItsSizeDoesNotBearOut) {
  const std::vector<int8_t> blank(3'000'000);
  EXPECT_TRUE(refuses("x", npy("3000000, 1", blank, "'|i1'"), "3000000 nodes, far too many"));
  EXPECT_TRUE(refuses("x", npy("3, 1000000", blank, "'|i1'"), "1000000 features, far too many"));
  EXPECT_TRUE(refuses("y", npy("3, 1000000", blank, "'|i1'"), "1000000 outputs, far too many"));
  EXPECT_TRUE(refuses("y", npy("3,", {0, 1, 9'999'999}), "--unlabelled 9999999"));
  EXPECT_EQ(read({{"y", npy("3,", {0, 1, 999})}}).num_classes(), 1000);
}

TEST_F(Npz, RefusesABombBeforeUnpackingIt) {
  constexpr int64_t kRows = 34'000'000;
  const std::string zeros = npy(fmt::format("{}, 1", kRows), std::vector<double>(kRows));
  EXPECT_TRUE(fails_with([&] { read({{"x", zeros}}); }, {"graph.npz", "600 times its size"}));
}

TEST_F(Npz, RefusesOtherAndDamagedFiles) {
  EXPECT_TRUE(fails_with([&] { load_dataset("absent.npz"); }, {"absent.npz", "No such file"}));
  EXPECT_TRUE(fails_with([] { load_dataset(fixture("npz/dtypes.npz")); }, {"no array 'x'", "<f4"}));
  const std::string whole = detail::read_file(fixture("npz/stored.npz"));
  EXPECT_TRUE(refuses_file("source,target\n0,1\n1,2\n2,0\n", "not a zip archive"));
  EXPECT_TRUE(refuses_file(whole.substr(0, whole.size() / 2), "zip archive"));

  std::string flipped = whole;
  ++flipped[whole.find(" \n") + 2];  // The first byte of x's data.
  EXPECT_TRUE(refuses_file(flipped, "array 'x': it is damaged"));

  std::string inflated = whole;
  inflated[whole.find("PK\1\2") + 27] = 0x7f;  // The top byte of x's size in the directory.
  EXPECT_TRUE(refuses_file(inflated, "cannot hold"));
}

}  // namespace
}  // namespace edgefuse::testing
