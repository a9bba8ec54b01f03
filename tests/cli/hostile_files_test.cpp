// Small files that ask for far more memory than the program is allowed.

#include <zip.h>
#include <zlib.h>

#include "cli/own_data.h"

namespace edgefuse::testing {
namespace {

class HostileFilesUnderALimit : public OwnData {
 protected:
  static constexpr int kMiB = 1 << 20;
  static constexpr int kBombMiB = 1100;

  // The threads are few, as their stacks count too.
  static ::testing::AssertionResult refuses_in_1_gib(const std::string& arguments,
                                                     const std::string& cause) {
    return refuses(arguments, cause, "OMP_NUM_THREADS=2 prlimit --data=1073741824");
  }

  std::string written(const std::string& name, std::string_view bytes) const {
    detail::write_file_atomically(file(name), bytes);
    return file(name);
  }

  static std::string from_corpus(const std::string& name) {
    return detail::read_file(fixture_file("../parsers/corpus/" + name));
  }
};

TEST_F(HostileFilesUnderALimit, ThatDeclareAHugeArrayAreRefused) {
  written("arrays/x.npy", from_corpus("npy/huge"));
  written("arrays/edge_index.npy", from_corpus("npy/good_numbers"));
  EXPECT_TRUE(refuses_in_1_gib("info --dataset " + file("arrays"), "bytes of data"));
  EXPECT_TRUE(refuses_in_1_gib(
      "info --dataset " + written("graph.mtx", from_corpus("matrix_market/huge")), "far too many"));
  EXPECT_TRUE(refuses_in_1_gib("predict --dataset generated --device cpu --weights " +
                                   written("model.safetensors", from_corpus("safetensors/huge")),
                               "bytes of data"));
}

TEST_F(HostileFilesUnderALimit, ThatNameNode2ToThe40AreRefused) {
  written("tables/nodes.csv", "id,f\n0,1\n1,2\n");
  written("tables/edges.csv", "source,target\n0,1099511627776\n");
  written("tu/T_graph_indicator.txt", "1\n1\n");
  written("tu/T_A.txt", "1, 1099511627776\n");
  for (const char* layout : {"tables", "tu"})
    EXPECT_TRUE(refuses_in_1_gib("info --dataset " + file(layout), "1099511627776")) << layout;
}

TEST_F(HostileFilesUnderALimit, ThatNestAPickleDeeplyAreRefused) {
  std::filesystem::copy(fixture_file("../datasets/fixtures/planetoid"), folder.path());
  written("ind.tiny.x", "\x80\x02N" + std::string(1'000'000, '\x85') + ".");
  EXPECT_TRUE(refuses_in_1_gib("info --dataset tiny --data-dir " + file(""), "levels deep"));
}

TEST_F(HostileFilesUnderALimit, ThatAreZipBombsAreRefused) {
  std::filesystem::resize_file(written("zeros", ""), uintmax_t{kBombMiB} * kMiB);
  zip_t* archive = zip_open(file("bomb.zip").c_str(), ZIP_CREATE, nullptr);
  zip_file_add(archive, "edges.csv", zip_source_file(archive, file("zeros").c_str(), 0, -1), 0);
  ASSERT_EQ(zip_close(archive), 0);
  EXPECT_TRUE(refuses_in_1_gib("info --dataset " + file("bomb.zip"), "600 times its size"));
}

// Unlike a zip archive, it does not declare its size, so some of it is unpacked.
TEST_F(HostileFilesUnderALimit, ThatAreGzipBombsAreRefused) {
  const std::string lines(kMiB, '\n');
  gzFile packed = gzopen(file("part.gz").c_str(), "wb");
  gzwrite(packed, lines.data(), lines.size());
  ASSERT_EQ(gzclose(packed), Z_OK);
  const std::string part = text("part.gz");
  std::string bomb;
  for (int i = 0; i < kBombMiB; ++i) bomb += part;
  EXPECT_TRUE(
      refuses_in_1_gib("info --edges " + written("edges.csv.gz", bomb), "600 times its size"));
}

}  // namespace
}  // namespace edgefuse::testing
