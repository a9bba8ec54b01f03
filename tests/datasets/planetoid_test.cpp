#include <fmt/format.h>

#include <edgefuse/core/creation.h>
#include <edgefuse/datasets/detail/files.h>
#include <edgefuse/datasets/detail/processed_cache.h>
#include <edgefuse/datasets/formats/hdf5.h>
#include <edgefuse/datasets/load.h>
#include <edgefuse/datasets/planetoid.h>

#include "datasets/sandbox.h"

namespace edgefuse::testing {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using detail::read_file;
using detail::write_file_atomically;

/// What the fixture ind.tiny.* holds. Its graph also has a loop and a repeated edge.
Dataset tiny() {
  std::vector<float> x;
  for (int node = 0; node < 10; ++node) {
    const float present = node == 7 ? 0 : 1;
    x.insert(x.end(), {present * static_cast<float>(node), present, 0, 0});
  }
  return {.x = tensor(x, {10, 4}),
          .graph = Graph(tensor<int64_t>({1, 9, 0, 7, 2, 0, 0, 0, 1, 2, 7, 9}, {2, 6}), 10),
          .y = tensor<int64_t>({0, 1, 2, 0, 1, 2, 0, 0, 2, 0}),
          .train = tensor<int64_t>({0, 1}),
          .val = tensor<int64_t>({2, 3, 4, 5}),
          .test = tensor<int64_t>({6, 8, 9})};
}

class Planetoid : public Sandbox {
 protected:
  void SetUp() override {
    Sandbox::SetUp();
    copy_fixture_to("data");
  }

  void copy_fixture_to(const std::string& folder) const {
    for (const auto& entry : fs::directory_iterator(fixture("planetoid"))) {
      write_file_atomically(scratch(folder) / entry.path().filename(), read_file(entry));
    }
  }
  fs::path file(const std::string& part) const { return scratch("data/ind.tiny." + part); }
  Dataset load() const {
    return planetoid("tiny", {.data_dir = scratch("data"), .normalize_features = false});
  }
  /// Whether loading fails, naming the file and the cause, while `part` holds `bytes`.
  ::testing::AssertionResult refuses(const std::string& part, const std::string& bytes,
                                     const std::string& cause) const {
    write_file_atomically(file(part), bytes);
    const auto result = fails_with([&] { load(); }, {"ind.tiny." + part, cause});
    copy_fixture_to("data");
    return result;
  }
};

TEST_F(Planetoid, ReadsPython2FilesWithAGapInTheTestNodes) {
  EXPECT_TRUE(same_data(load(), tiny()));
}

TEST_F(Planetoid, NormalizesByDefaultAndKeepsTheGapZero) {
  const Dataset data = load_dataset("TINY", {.data_dir = scratch("data")});
  EXPECT_EQ(data.name, "tiny");
  EXPECT_TRUE(agree(data.x.rows(tensor<int64_t>({3, 7})),
                    tensor<float>({0.75, 0.25, 0, 0, 0, 0, 0, 0}, {2, 4})));
  EXPECT_TRUE(same_data(
      load_dataset("tiny", {.data_dir = scratch("data"), .normalize_features = false}), tiny()));
}

TEST_F(Planetoid, FindsEachLayoutOfTheDataFolder) {
  for (const std::string folder : {"a/planetoid", "b/Tiny/raw", "c/Planetoid/Tiny/raw"}) {
    set_environment("EDGEFUSE_DATA", scratch(folder.substr(0, 1)));
    EXPECT_FALSE(planetoid_is_local("tiny"));
    copy_fixture_to(folder);
    EXPECT_TRUE(planetoid_is_local("Tiny"));
    EXPECT_EQ(download_planetoid("tiny"), scratch(folder));
  }
  EXPECT_EQ(download_planetoid("tiny", {.data_dir = scratch("data")}), scratch("data"));
}

TEST_F(Planetoid, OfflineErrorListsTheUrlsAndTheFolder) {
  EXPECT_TRUE(fails_with([] { load_dataset("Pubmed"); },
                         {"planetoid/raw/master/data/ind.pubmed.allx", "ind.pubmed.test.index",
                          cache() / "downloads/planetoid"}));
  EXPECT_TRUE(fails_with([&] { planetoid("cora", {.data_dir = scratch("typo")}); },
                         {"there is no data folder", scratch("typo/planetoid")}));
}

TEST_F(Planetoid, NamesAnUnknownSetAndAMissingFile) {
  EXPECT_TRUE(fails_with([] { load_dataset("corra"); }, {"'corra'", "cora, citeseer, pubmed"}));
  EXPECT_TRUE(fails_with([&] { load_dataset(scratch("data")); }, {"is a folder", "--data-dir"}));
  fs::remove(file("ally"));
  EXPECT_TRUE(fails_with([&] { load(); }, {"lacks ind.tiny.ally"}));
}

TEST_F(Planetoid, ReadsTestIndexAsEditorsSaveIt) {
  for (const std::string& text :
       {"9\r\n6\r\n8\r\n"s, "9\r6\r8"s, "\xef\xbb\xbf 9\t\n\n6 8\n\n"s, "# nodes\n9 # last\n6\n8"s,
        "9.000000000000000000e+00\n6.0\n08\n"s, "\xff\xfe\x39\0\n\0\x36\0\n\0\x38\0"s,
        "\xfe\xff\0\x39\0\n\0\x36\0\n\0\x38"s}) {
    write_file_atomically(file("test.index"), text);
    EXPECT_TRUE(same_data(load(), tiny())) << text;
  }
}

TEST_F(Planetoid, RefusesAWrongTestIndex) {
  EXPECT_TRUE(refuses("test.index", "9\r\n\r\nsix\r\n8", "line 3: 'six' is not a whole number"));
  EXPECT_TRUE(refuses("test.index", "9 6.5 8", "'6.5'"));
  EXPECT_TRUE(refuses("test.index", "9 6", "lists 2 nodes, but tx has 3 rows"));
  EXPECT_TRUE(refuses("test.index", "9 6 9", "node 9 twice"));
  EXPECT_TRUE(refuses("test.index", "9 5 8", "node 5, but test nodes come after"));
  EXPECT_TRUE(refuses("test.index", "9 6 1099511627776", "outside the limits"));
}

TEST_F(Planetoid, RefusesFilesThatDoNotBelongTogether) {
  EXPECT_TRUE(refuses("ally", read_file(file("y")), "has 6 rows"));
  EXPECT_TRUE(refuses("tx", read_file(file("ty")), "has 3 columns"));
  EXPECT_TRUE(refuses("graph", read_file(fixture("pickles/graph.4")), "the nodes are 0 to 9"));
  EXPECT_TRUE(refuses("allx", read_file(file("allx")).substr(0, 100), "cut short"));
}

TEST_F(Planetoid, WritesOnlyToTheCacheAndNoticesChangedSources) {
  load();
  EXPECT_TRUE(fs::exists(cache() / "processed/tiny.h5"));
  EXPECT_EQ(std::distance(fs::directory_iterator(scratch("data")), {}), 8);

  const auto written = fs::last_write_time(file("test.index"));
  write_file_atomically(file("test.index"), "9\n6\n7\n");
  fs::last_write_time(file("test.index"), written);
  EXPECT_TRUE(identical(load().test, tensor<int64_t>({6, 7, 9})));
}

class ProcessedCache : public Sandbox {
 protected:
  /// Whether the data had to be processed anew.
  bool rebuilds(const std::string& fingerprint = "sources") const {
    bool processed = false;
    const auto process = [&] {
      processed = true;
      return tiny();
    };
    EXPECT_TRUE(same_data(detail::cached_dataset("tiny", fingerprint, process), tiny()));
    return processed;
  }
  fs::path file() const { return cache() / "processed/tiny.h5"; }
};

TEST_F(ProcessedCache, IsUsedUntilTheSourcesChange) {
  EXPECT_TRUE(rebuilds());
  EXPECT_FALSE(rebuilds());
  EXPECT_TRUE(rebuilds("other sources"));
  EXPECT_FALSE(rebuilds("other sources"));
}

TEST_F(ProcessedCache, IsRebuiltWhereverItIsDamaged) {
  rebuilds();
  const std::string whole = read_file(file());
  for (size_t position = 0; position < whole.size(); position += whole.size() / 5) {
    std::string flipped = whole;
    ++flipped[position];
    for (const std::string& damaged : {flipped, whole.substr(0, position)}) {
      std::filesystem::remove(file());
      write_file_atomically(file(), damaged);
      EXPECT_TRUE(rebuilds()) << position;
    }
  }
  EXPECT_FALSE(rebuilds());
}

TEST_F(ProcessedCache, IsRebuiltFromAnotherFormatVersion) {
  rebuilds();
  detail::Hdf5Contents contents = detail::load_hdf5(file());
  for (const std::string version : {"1", "2"}) {
    contents.attributes.at("format_version") = version;
    detail::save_hdf5(file(), contents);
    EXPECT_EQ(rebuilds(), version != "1");
  }
}

TEST_F(ProcessedCache, OnlyWarnsIfItCannotBeWritten) {
  write_file_atomically(cache(), "a file where the folder should be");
  ::testing::internal::CaptureStderr();
  EXPECT_TRUE(rebuilds());
  EXPECT_NE(::testing::internal::GetCapturedStderr().find("tiny is not cached"), std::string::npos);
}

}  // namespace
}  // namespace edgefuse::testing
