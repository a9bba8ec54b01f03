// Files as h5py's users write them.

#include <edgefuse/datasets/formats/hdf5.h>
#include <edgefuse/datasets/load.h>

#include "datasets/sandbox.h"

namespace edgefuse::testing {
namespace {

class Hdf5 : public Sandbox {
 protected:
  static Dataset load(const std::string& name, const LoadOptions& options = {}) {
    return load_dataset(fixture("hdf5/" + name + ".h5"), options);
  }

  const std::vector<float> features{1, 3, 0, 0, 2, 2};
};

TEST_F(Hdf5, ReadsAndMapsPastAUserBlock) {
  EXPECT_EQ(load("user_block").x.to_vector<float>(), features);
  EXPECT_EQ(load("user_block", {.map_features = true}).x.to_vector<float>(), features);
  EXPECT_TRUE(detail::is_hdf5(fixture("hdf5/user_block.h5")));
  EXPECT_FALSE(detail::is_hdf5(fixture("npz/dtypes.npz")));
}

TEST_F(Hdf5, KeepsUnsignedIdsFrom2ToThe63) {
  EXPECT_EQ(*load("user_block").ids,
            (std::vector<std::string>{"7", "9223372036854775808", "18446744073709551615"}));
}

TEST_F(Hdf5, FollowsSoftLinksButNotOutOfTheFile) {
  EXPECT_EQ(load("soft_links").train.to_vector<int64_t>(), (std::vector<int64_t>{0, 2}));
  EXPECT_TRUE(fails_with([] { load("link_out"); }, {"array 'train_mask'", "another file"}));
}

TEST_F(Hdf5, NeedsAPlugInOnlyForAnArrayThatItUses) {
  EXPECT_EQ(load("unused_lzf").x.to_vector<float>(), features);
  EXPECT_TRUE(fails_with([] { load("used_lzf"); }, {"array 'edge_attr'", "save it with gzip"}));
}

TEST_F(Hdf5, RefusesAHugeArrayThatWasNeverWritten) {
  EXPECT_TRUE(fails_with([] { load("never_written"); }, {"array 'x'", "[60000000, 1]"}));
}

}  // namespace
}  // namespace edgefuse::testing
