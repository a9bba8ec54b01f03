#include <chrono>
#include <csignal>
#include <fstream>

#include <unistd.h>

#include <edgefuse/compile/compile.h>
#include <edgefuse/compile/jit/kernel_cache.h>
#include <edgefuse/core/environment.h>
#include <edgefuse/core/io/files.h>
#include <edgefuse/core/ops.h>

#include "support/checks.h"
#include "support/devices.h"
#include "support/environment.h"

namespace edgefuse::testing {
namespace {

namespace fs = std::filesystem;

class KernelCache : public ::testing::Test {
 protected:
  void SetUp() override { environment.set("EDGEFUSE_CACHE", root); }

  detail::CachedBinary fetch(const std::string& source, const std::string& recipe = "recipe") {
    return detail::cached_binary(source, ".cpp", recipe, [&](const fs::path& file) {
      ++builds;
      return "built from " + detail::read_whole(file);
    });
  }

  const detail::TemporaryFolder parent;
  const fs::path root = parent.path() / "edgefuse $(a) 'b;";  // A path that a shell would mangle.
  ScopedEnvironment environment;
  int builds = 0;
};

TEST_F(KernelCache, BuildsOnceForEachSourceAndRecipe) {
  EXPECT_EQ(fetch("a").bytes, "built from a");
  EXPECT_EQ(fetch("a").bytes, "built from a");
  EXPECT_EQ(builds, 1);
  fetch("b");
  fetch("a", "other flags");
  EXPECT_EQ(builds, 3);
  clear_kernel_cache();
  fetch("a");
  EXPECT_EQ(builds, 4);
  EXPECT_EQ(fs::status(root / "kernels").permissions(), fs::perms::owner_all);
}

TEST_F(KernelCache, NeverDeletesAUsersFiles) {
  const fs::path entry = fetch("a").file, folder = entry.parent_path();
  const std::string named_by_hash = detail::digest("mine");
  const std::vector<fs::path> own{folder / "notes.txt", folder / "mine" / "kernel.cu",
                                  folder / (named_by_hash + ".bin"),
                                  folder / (named_by_hash + ".x86-64.so")};
  fs::create_directory(folder / "mine");
  for (const fs::path& file : own) {
    std::ofstream(file) << "mine";
    fs::last_write_time(file, fs::last_write_time(file) - std::chrono::hours(1));
  }
  detail::trim_kernel_cache(folder, 0);
  clear_kernel_cache();
  for (const fs::path& file : own) EXPECT_TRUE(fs::exists(file)) << file;
  EXPECT_FALSE(fs::exists(entry));
  EXPECT_FALSE(fs::exists(fs::path(entry).replace_extension(".cpp")));
}

TEST_F(KernelCache, ClearingSparesWhatIsBeingBuiltOrLoaded) {
  const detail::CachedBinary entry =
      detail::cached_binary("a", ".cpp", "recipe", [&](const fs::path& source) {
        const fs::path output = detail::scratch_name(source);
        std::ofstream(output) << "built from ";
        fetch("a");  // As another process would, which finishes the same entry first.
        clear_kernel_cache();
        return detail::read_whole(output) + detail::read_whole(source);
      });
  clear_kernel_cache();
  EXPECT_EQ(detail::read_sealed(entry.file), "built from a");
}

TEST_F(KernelCache, RebuildsADamagedEntry) {
  const fs::path entry = fetch("a").file;
  std::fstream(entry) << 'x';
  EXPECT_EQ(fetch("a").bytes, "built from a");
  fs::resize_file(entry, 5);
  EXPECT_EQ(fetch("a").bytes, "built from a");
  EXPECT_EQ(builds, 3);
}

TEST_F(KernelCache, TrustsNoFolderThatOthersCanWrite) {
  const fs::path entry = fetch("a").file;
  fs::permissions(entry.parent_path(), fs::perms::others_write, fs::perm_options::add);
  EXPECT_NE(fetch("a").file.parent_path(), entry.parent_path());
  EXPECT_EQ(builds, 2);
}

TEST_F(KernelCache, TrustsNoFolderThatOthersCouldReplace) {
  const fs::path entry = fetch("b").file;
  fs::permissions(root, fs::perms::all);
  EXPECT_NE(fetch("b").file, entry);
  fs::permissions(root, fs::perms::all | fs::perms::sticky_bit);
  EXPECT_EQ(fetch("b").file, entry);
}

TEST_F(KernelCache, DoesWithoutAFolderThatTakesNoEntry) {
  const fs::path entry = fetch("c").file;
  fs::remove(entry);
  fs::create_directory(entry);  // Stops even root from writing it.
  const detail::CachedBinary other = fetch("c");
  EXPECT_EQ(other.bytes, "built from c");
  EXPECT_EQ(detail::read_sealed(other.file), other.bytes);
}

TEST_F(KernelCache, DropsWhatHasGoneUnusedTheLongest) {
  const std::string long_text(1000, 'x');
  const fs::path used = fetch("a" + long_text).file, unused = fetch("b" + long_text).file;
  for (const auto& file : fs::directory_iterator(used.parent_path()))
    fs::last_write_time(file, fs::last_write_time(file) - std::chrono::hours(1));
  fetch("a" + long_text);
  detail::trim_kernel_cache(used.parent_path(), 5000);
  EXPECT_TRUE(fs::exists(unused));
  detail::trim_kernel_cache(used.parent_path(), 1500);
  EXPECT_FALSE(fs::exists(unused));
  EXPECT_TRUE(fs::exists(used));
}

TEST_F(KernelCache, AMissingOrFailingCompilerIsAnErrorAndNotAFallback) {
  auto twice = compile([](const Tensor& x) { return x * 2; });
  environment.set("EDGEFUSE_CXX", "no-such-compiler");
  EXPECT_TRUE(fails_with([&] { twice(ones({2})); }, {"no-such-compiler", "EDGEFUSE_CXX"}));
  environment.set("EDGEFUSE_CXX", "false");
  EXPECT_TRUE(fails_with([&] { twice(ones({2})); }, {"could not compile", root.string()}));
  environment.restore("EDGEFUSE_CXX");
  EXPECT_TRUE(identical(twice(ones({2})), full({2}, 2)));
}

TEST_F(KernelCache, CompilesInAProcessThatIgnoresItsChildren) {
  auto twice = compile([](const Tensor& x) { return x * 2; });
  const auto usual = std::signal(SIGCHLD, SIG_IGN);
  environment.set("EDGEFUSE_CXX", "false");
  EXPECT_TRUE(fails_with([&] { twice(ones({2})); }, {"could not compile"}));
  environment.restore("EDGEFUSE_CXX");
  EXPECT_TRUE(identical(twice(ones({2})), full({2}, 2)));
  std::signal(SIGCHLD, usual);
}

}  // namespace
}  // namespace edgefuse::testing
