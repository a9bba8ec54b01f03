#include <algorithm>

#include <edgefuse/datasets/planetoid.h>

#include "datasets/sandbox.h"

namespace edgefuse::testing {
namespace {

/// The real files, against the figures that PyG's reader gives.
class PublishedData : public Sandbox {
 protected:
  struct Figures {
    DatasetSummary summary;
    int64_t nonzeros;
    std::vector<int64_t> test_nodes_by_class;
    int64_t zero_rows = 0;
  };

  void expect(const std::string& name, const Figures& figures) const {
    if (!users_data() || !planetoid_is_local(name, {.data_dir = *users_data()})) {
      GTEST_SKIP() << "EDGEFUSE_DATA does not hold " << name;
    }
    const Dataset data = planetoid(name, {.data_dir = *users_data()});
    EXPECT_EQ(summarize(data), figures.summary);
    EXPECT_EQ(data.x.numel() - std::ranges::count(data.x.to_vector<float>(), 0), figures.nonzeros);
    EXPECT_EQ(std::ranges::count(data.x.sum(1).to_vector<float>(), 0), figures.zero_rows);

    std::vector<int64_t> by_class(data.num_classes());
    for (const int64_t label : data.y.rows(data.test).to_vector<int64_t>()) ++by_class[label];
    EXPECT_EQ(by_class, figures.test_nodes_by_class);
    EXPECT_TRUE(same_data(planetoid(name, {.data_dir = *users_data()}), data)) << "from the cache";
  }
};

TEST_F(PublishedData, Cora) {
  expect("cora", {.summary = {2708, 10556, 1433, 7, 140, 500, 1000},
                  .nonzeros = 49216,
                  .test_nodes_by_class = {130, 91, 144, 319, 149, 103, 64}});
}

TEST_F(PublishedData, Citeseer) {
  expect("citeseer", {.summary = {3327, 9104, 3703, 6, 120, 500, 1000, /*isolated=*/48},
                      .nonzeros = 105165,
                      .test_nodes_by_class = {77, 182, 181, 231, 169, 160},
                      .zero_rows = 15});
}

// Pubmed's graph, labels and split, with made-up features for most nodes.
TEST_F(PublishedData, PubmedStandIn) {
  expect("pubmed_standin", {.summary = {19717, 88648, 500, 3, 60, 500, 1000},
                            .nonzeros = 981289,
                            .test_nodes_by_class = {180, 413, 407}});
}

}  // namespace
}  // namespace edgefuse::testing
