#include <edgefuse/core/creation.h>
#include <edgefuse/core/error.h>
#include <edgefuse/datasets/detail/files.h>
#include <edgefuse/datasets/formats/pickle.h>
#include <edgefuse/datasets/formats/pickled_arrays.h>

#include "datasets/sandbox.h"

namespace edgefuse::testing {
namespace {

using detail::unpickle_matrix;
using detail::unpickle_neighbours;

std::string pickled(const std::string& name) {
  return detail::read_file(fixture("pickles/" + name));
}

std::string protocol_2(const std::string& instructions) { return "\x80\x02" + instructions + "."; }

std::string repeat(const std::string& text, int count) {
  std::string result;
  for (int i = 0; i < count; ++i) result += text;
  return result;
}

::testing::AssertionResult refused(const std::string& bytes, const std::string& reason) {
  return fails_with([&] { unpickle_matrix(bytes); }, {reason});
}

TEST(Pickle, ReadsMatricesOfEveryProtocol) {
  const Tensor expected = tensor<float>({0, -1.5, 0, 200, 0, 3}, {2, 3});
  for (const std::string protocol : {"2", "3", "4", "5"}) {
    EXPECT_TRUE(identical(unpickle_matrix(pickled("sparse." + protocol)), expected)) << protocol;
    EXPECT_TRUE(identical(unpickle_matrix(pickled("dense." + protocol)), expected)) << protocol;
  }
  EXPECT_TRUE(identical(unpickle_matrix(pickled("all_zeros.2")), zeros({2, 3})));
}

TEST(Pickle, ReadsNeighboursOfEveryProtocol) {
  for (const std::string protocol : {"2", "3", "4", "5"}) {
    const auto lists = unpickle_neighbours(pickled("graph." + protocol));
    ASSERT_EQ(lists.size(), 2);
    EXPECT_EQ(lists[0].node, 70000);
    EXPECT_EQ(lists[0].others, (std::vector<int64_t>{300, -2}));
    EXPECT_TRUE(lists[1].others.empty());
  }
}

TEST(Pickle, RefusesOtherClassesByName) {
  EXPECT_TRUE(refused(protocol_2("cos\ngetcwd\n)R"), "'os.getcwd'"));
  EXPECT_TRUE(refused(protocol_2("\x8c\x05numpy\x8c\x04load\x93)R"), "'numpy.load'"));
  EXPECT_TRUE(refused(protocol_2("(ios\ngetcwd\n"), "instruction 0x69"));
}

TEST(Pickle, SaysWhatItFoundInstead) {
  EXPECT_TRUE(refused("", "not a pickle"));
  EXPECT_TRUE(refused("<!DOCTYPE html>", "not a pickle"));
  EXPECT_TRUE(refused("\x80\x06N.", "protocol is 6"));
  EXPECT_TRUE(refused(pickled("graph.4"), "expected a NumPy array or a SciPy CSR matrix"));
  EXPECT_TRUE(fails_with([] { unpickle_neighbours(pickled("sparse.4")); },
                         {"expected a dict, but found a SciPy CSR matrix"}));
  EXPECT_TRUE(refused(pickled("stray_column.4"), "row 0 of the sparse matrix names column 3 of 3"));
}

TEST(Pickle, RefusesSizesBeyondItsLimits) {
  EXPECT_TRUE(refused(pickled("too_wide.4"), "2 by 1099511627776"));
  EXPECT_TRUE(refused(protocol_2("\x8e" + repeat("\xff", 8)), "cut short"));
  EXPECT_TRUE(refused(protocol_2("N" + repeat("q0", detail::kMostPickleInstructions)), "limit"));

  const std::string shared_list = "]q0(" + repeat("K1", 3000) + "e";
  const std::string many_keys = protocol_2("}(K0" + shared_list + repeat("K0h0", 3000) + "u");
  EXPECT_TRUE(fails_with([&] { unpickle_neighbours(many_keys); }, {"neighbours", "limit"}));
}

TEST(Pickle, RefusesDeepNestingAndSurvivesCycles) {
  EXPECT_TRUE(refused(protocol_2("N" + repeat("\x85", 100'000)), "levels deep"));
  EXPECT_TRUE(refused(protocol_2(repeat("(", 100'000)), "levels deep"));
  EXPECT_TRUE(refused(protocol_2(repeat("]", 100'000) + repeat("a", 99'999)), "levels deep"));
  const std::string holds_itself = protocol_2("]q0h0a");
  const detail::Pickle cycle(holds_itself, {});
  EXPECT_EQ(&cycle.root().at(0), &cycle.root());
}

TEST(Pickle, RefusesEveryTruncation) {
  const std::string whole = pickled("sparse.2");
  for (size_t length = 2; length < whole.size(); ++length) {
    ASSERT_TRUE(refused(whole.substr(0, length), "cut short")) << length;
  }
}

TEST(Pickle, ThrowsOnlyItsOwnErrorsOnDamage) {
  const std::string whole = pickled("sparse.5");
  size_t refusals = 0;
  for (size_t position = 0; position < whole.size(); ++position) {
    std::string damaged = whole;
    ++damaged[position];
    try {
      unpickle_matrix(damaged);
    } catch (const Error&) {
      ++refusals;
    }
  }
  EXPECT_GT(refusals, whole.size() / 2);  // A changed number is still a number.
}

}  // namespace
}  // namespace edgefuse::testing
