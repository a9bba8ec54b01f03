#include <cmath>

#include <edgefuse/core/creation.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/core/ops.h>
#include <edgefuse/datasets/detail/files.h>
#include <edgefuse/datasets/formats/npy.h>
#include <edgefuse/datasets/save.h>

#include "datasets/sandbox.h"

namespace edgefuse::testing {
namespace {

class SavedOutputs : public Sandbox {
 protected:
  // Enough for a file to be written in several pieces.
  static constexpr int64_t kRows = 150, kClasses = 1000;

  const Dataset data{.x = zeros({kRows, 1}),
                     .graph = Graph(stack({arange(kRows), arange(kRows)}), kRows)};
  /// Node i is of class i.
  const Tensor logits =
      where(eq(arange(kRows).unsqueeze(1), arange(kClasses)), 0, -200).to(DType::Float32);
};

TEST_F(SavedOutputs, KeepTheirRowsInOrder) {
  save_predictions(data, logits, scratch("out.csv"));
  const std::string text = detail::read_file(scratch("out.csv"));
  const std::vector<std::string_view> lines = detail::split(text, "\n");
  ASSERT_EQ(lines.size(), kRows + 2);
  for (int64_t node = 0; node < kRows; ++node) {
    const std::vector<std::string_view> cells = detail::split(lines[node + 1], ",");
    ASSERT_EQ(cells.size(), kClasses + 2);
    EXPECT_EQ(cells[0], std::to_string(node));
    EXPECT_EQ(cells[1], std::to_string(node));
    EXPECT_EQ(cells[2 + node], "1");
  }
  save_outputs(data, logits, scratch("out.npy"));
  EXPECT_TRUE(identical(detail::read_npy(scratch("out.npy")).numbers(), logits));
}

TEST_F(SavedOutputs, ThatAreNotFiniteAreAnErrorAndReplaceNothing) {
  const std::filesystem::path file = scratch("out.csv");
  detail::write_file_atomically(file, "old");
  for (const double value : {double{NAN}, -HUGE_VAL}) {
    const Tensor bad = where(arange(kRows).unsqueeze(1) >= 140, value, logits);
    EXPECT_TRUE(fails_with([&] { save_predictions(data, bad, file); }, {"row 140", "node '140'"}));
    for (const auto save : {save_outputs, save_node_values})
      EXPECT_TRUE(fails_with([&] { save(data, bad, file); }, {"row 140", "node '140'", "out.csv"}));
    EXPECT_TRUE(fails_with([&] { save_attention(data, {{data.graph, bad}}, file); }, {"row 140"}));
  }
  EXPECT_EQ(detail::read_file(file), "old");
}

TEST_F(SavedOutputs, ThatFailPartWayLeaveTheOldFileWhole) {
  const std::filesystem::path file = scratch("out/out.csv");
  detail::write_file_atomically(file, "old");
  const auto fill = [](const detail::Append& append) {
    append("new");
    fail("out of luck");
  };
  EXPECT_TRUE(fails_with([&] { detail::write_file_in_pieces(file, fill); }, {"out of luck"}));
  EXPECT_EQ(detail::read_file(file), "old");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(scratch("out")), {}), 1);
}

}  // namespace
}  // namespace edgefuse::testing
