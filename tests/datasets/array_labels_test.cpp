// Which labels in an array are classes, and which mark a row that has none.

#include <cmath>

#include <edgefuse/datasets/save.h>

#include "datasets/npz.h"
#include "datasets/tables.h"

namespace edgefuse::testing {
namespace {

class ArrayLabels : public Npz {
 protected:
  /// The same graph as read() gives, from a folder of .npy files.
  Dataset with(Arrays arrays, const std::string& unlabelled = "", int version = 2) const {
    arrays.insert({{"x", npy("3, 1", {1, 2, 3})}, {"edge_index", npy("2, 1", {0, 1})}});
    std::filesystem::remove_all(scratch("arrays"));
    for (const auto& [name, bytes] : arrays)
      detail::write_file_atomically(scratch("arrays") / (name + ".npy"), bytes);
    return load_dataset(scratch("arrays"),
                        {.columns = {.unlabelled = unlabelled}, .version = version});
  }

  Integers classes(const std::vector<double>& y, const std::string& unlabelled = "",
                   int version = 2) const {
    return with({{"y", npy("3,", y)}}, unlabelled, version).y.to_vector<int64_t>();
  }
};

TEST_F(ArrayLabels, PlusAndMinusOneAreTwoClasses) {
  const Dataset data = read({{"y", npy("3,", {1, -1, NAN})}});
  EXPECT_EQ(data.y.to_vector<int64_t>(), (Integers{1, 0, -1}));
  EXPECT_EQ(data.class_names, (Names{"-1", "1"}));
  EXPECT_EQ(classes({1, -1, 0}), (Integers{1, -1, 0}));
  EXPECT_EQ(classes({1, -1, 1}, "", /*version=*/1), (Integers{1, -1, 1}));
}

TEST_F(ArrayLabels, WithSeveralSplitsNeedOneToBeChosen) {
  const Arrays arrays{{"y", npy("3,", {0, 1, 0})},
                      {"train_mask", npy("3, 2", {1, 0, 0, 1, 0, 0})},
                      {"test_mask", npy("3,", {0, 0, 1})}};
  const Dataset data = read(arrays, {.columns = {.split = "2"}});
  EXPECT_EQ(data.train.to_vector<int64_t>(), (Integers{1}));
  EXPECT_EQ(data.test.to_vector<int64_t>(), (Integers{2}));
  EXPECT_EQ(data.preprocessing.columns.split, "2");
  for (const char* chosen : {"", "3"})
    EXPECT_TRUE(fails_with([&] { read(arrays, {.columns = {.split = chosen}}); },
                           {"--split 1 to --split 2"}));
}

TEST_F(ArrayLabels, ThatWrappedAroundAreAskedAbout) {
  EXPECT_TRUE(fails_with([&] { classes({1, 255, 0}); }, {"--unlabelled 255"}));
}

TEST_F(ArrayLabels, AreSplitByIndicesAndNeverPastAnUnreadSplit) {
  const std::string y = npy("3,", {0, 1, 0}), rows = npy<int64_t>("2,", {2, 0}, "'<i8'");
  for (const char* name : {"train_idx", "idx_train"})
    EXPECT_EQ(read({{"y", y}, {name, rows}}).train.to_vector<int64_t>(), (Integers{0, 2}));
  const Arrays misnamed{{"y", y}, {"train_masks", y}};
  EXPECT_TRUE(fails_with([&] { read(misnamed); }, {"'train_masks'", "--split none"}));
  EXPECT_EQ(read(misnamed, {.columns = {.split = "none"}}).train.numel(), 0);
  EXPECT_TRUE(fails_with([&] { read({{"edge_weights", npy("1,", {2})}}); }, {"edge_weight,"}));
}

TEST_F(ArrayLabels, TheUserCanSayWhichMeansNoLabel) {
  EXPECT_EQ(classes({1, -1, 0}, "none"), (Integers{2, 0, 1}));
  EXPECT_EQ(read({{"y", npy("3,", {1, -1, 0})}}, {.columns = {.unlabelled = "none"}}).num_classes(),
            3);
  EXPECT_EQ(classes({1, -1, 1}, "-1"), (Integers{1, -1, 1}));
  EXPECT_EQ(classes({1, 9'999'999, 0}, "9999999"), (Integers{1, -1, 0}));
  EXPECT_EQ(classes({1, -1, 0}, "0"), (Integers{1, 0, -1}));
  EXPECT_TRUE(fails_with([&] { classes({-2, -1, 0}); }, {"-2 and -1", "--unlabelled none"}));
}

TEST_F(ArrayLabels, AMaskThatSelectsANegativeLabelLeavesItOpen) {
  const std::string all = npy("3,", {1, 1, 1});
  const Arrays arrays{{"y", npy("3,", {1, -1, 0})}, {"train_mask", all}};
  EXPECT_TRUE(fails_with([&] { with(arrays); }, {"node 1", "--unlabelled none"}));
  EXPECT_EQ(with(arrays, "none").train.to_vector<int64_t>(), (Integers{0, 1, 2}));
  EXPECT_EQ(with(arrays, "-1").train.to_vector<int64_t>(), (Integers{0, 2}));
  EXPECT_EQ(with({{"y", npy("3,", {1, NAN, 0})}, {"train_mask", all}}).train.to_vector<int64_t>(),
            (Integers{0, 2}));
}

TEST_F(ArrayLabels, SeveralOutputsFollowTheSameRules) {
  const Dataset signs = with({{"y", npy("3, 2", {1, 1, -1, 1, -1, -1})}});
  EXPECT_EQ(signs.task, Task::MultiLabel);
  EXPECT_EQ(signs.y.to_vector<float>(), (Floats{1, 1, 0, 1, 0, 0}));
  const Arrays open{{"y", npy("3, 2", {1, 1, -1, 1, 0, 0})}};
  EXPECT_TRUE(fails_with([&] { with(open); }, {"--unlabelled -1", "--task regression"}));
  EXPECT_EQ(with(open, "-1").task, Task::MultiLabel);
  EXPECT_TRUE(std::isnan(with(open, "-1").y.to_vector<float>()[2]));
  EXPECT_EQ(with({{"y", npy("3, 2", {0, 1, NAN, NAN, 1, 0})}}).y.to_vector<int64_t>(),
            (Integers{1, -1, 0}));
}

TEST_F(ArrayLabels, TextThatMayMeanNoLabelIsAskedAbout) {
  const std::string letters = "dognancat";
  const Arrays arrays{{"y", npy("3,", std::vector(letters.begin(), letters.end()), "'|S3'")}};
  EXPECT_TRUE(fails_with([&] { with(arrays); }, {"'nan'", "--unlabelled none"}));
  EXPECT_EQ(with(arrays, "nan").y.to_vector<int64_t>(), (Integers{1, -1, 0}));
  EXPECT_EQ(with(arrays, "none").y.to_vector<int64_t>(), (Integers{1, 2, 0}));
}

TEST_F(ArrayLabels, InTuAllAreClassesUnlessTheUserSaysOtherwise) {
  for (const auto& [part, text] :
       {std::pair{"A", "1, 1\n"}, {"graph_indicator", "1\n2\n3\n"}, {"graph_labels", "1\n-1\n0\n"}})
    detail::write_file_atomically(scratch(fmt::format("tu/T_{}.txt", part)), text);
  EXPECT_EQ(load_dataset(scratch("tu")).graph_y.to_vector<int64_t>(), (Integers{2, 0, 1}));
  EXPECT_EQ(
      load_dataset(scratch("tu"), {.columns = {.unlabelled = "-1"}}).graph_y.to_vector<int64_t>(),
      (Integers{1, -1, 0}));
}

TEST_F(ArrayLabels, AConvertedFileKeepsItsReading) {
  for (const std::string unlabelled : {"", "-1"}) {
    const Dataset data = with({{"y", npy("3,", {1, -1, 1})}}, unlabelled);
    save_dataset(data, scratch("graph.h5"));
    EXPECT_TRUE(same_data(load_dataset(scratch("graph.h5")), data)) << unlabelled;
  }
}

}  // namespace
}  // namespace edgefuse::testing
