#include <edgefuse/datasets/detail/download.h>
#include <edgefuse/datasets/detail/files.h>
#include <edgefuse/datasets/detail/network.h>
#include <edgefuse/datasets/planetoid.h>

#include "datasets/loopback_server.h"
#include "datasets/sandbox.h"

namespace edgefuse::testing {
namespace {

namespace fs = std::filesystem;

/// The example of FIPS 180.
constexpr const char* kSha256OfAbc =
    "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

constexpr detail::Patience kNoPauses{.first_pause = {}};

std::string respond(const std::string& path) {
  if (path == "/abc") return LoopbackServer::ok("abc");
  if (path == "/moved") return "HTTP/1.0 302 Found\r\nLocation: /abc\r\n\r\n";
  if (path == "/circle") return "HTTP/1.0 302 Found\r\nLocation: /circle\r\n\r\n";
  if (path == "/cut") return "HTTP/1.0 200 OK\r\nContent-Length: 3\r\n\r\nab";
  if (path == "/next_hour") return "HTTP/1.0 503 Unavailable\r\nRetry-After: 3600\r\n\r\n";
  if (path == "/planetoid/ind.cora.x") return LoopbackServer::ok("<html>Please sign in</html>");
  return "HTTP/1.0 404 Not Found\r\n\r\n";
}

class Download : public Sandbox {
 protected:
  void SetUp() override {
    Sandbox::SetUp();
    if (!detail::has_network_support()) GTEST_SKIP() << "built without libcurl";
    set_environment("no_proxy", "127.0.0.1");
    set_environment("EDGEFUSE_MIRROR", server_.url() + "/");
    set_environment("EDGEFUSE_OFFLINE", "0");
  }

  void download(const std::string& path) const {
    detail::download(server_.url() + path, kSha256OfAbc, scratch("new/file"), kNoPauses);
  }

  LoopbackServer server_{respond};
};

TEST_F(Download, FollowsARedirectAndLeavesOnlyTheFile) {
  download("/moved");
  EXPECT_EQ(detail::read_file(scratch("new/file")), "abc");
  EXPECT_EQ(std::distance(fs::directory_iterator(scratch("new")), {}), 1);
}

TEST_F(Download, KeepsNothingFromAFailedTransfer) {
  EXPECT_TRUE(fails_with([&] { download("/absent"); }, {"/absent", "404"}));
  EXPECT_TRUE(fails_with([&] { download("/cut"); }, {"/cut", "bytes"}));
  EXPECT_TRUE(fails_with([&] { download("/circle"); }, {"redirects"}));
  EXPECT_FALSE(fs::exists(scratch("new")));
}

TEST_F(Download, TriesAgainAfterABusyServerOrACutTransfer) {
  for (const std::string failure :
       {"HTTP/1.0 503 Unavailable\r\n\r\n", "HTTP/1.0 429 Too Many Requests\r\n\r\n",
        "HTTP/1.0 200 OK\r\nContent-Length: 3\r\n\r\nab", "HTTP/1.0 200 OK\r\n\r\nab", ""}) {
    int answers = 0;
    const LoopbackServer flaky(
        [&](const std::string&) { return ++answers < 3 ? failure : LoopbackServer::ok("abc"); });
    detail::download(flaky.url(), kSha256OfAbc, scratch("file"), kNoPauses);
    EXPECT_EQ(detail::read_file(scratch("file")), "abc");
    EXPECT_EQ(flaky.requests(), 3) << failure;
  }
}

TEST_F(Download, TriesAgainOnlyAFewTimesAndOnlyIfThatMayHelp) {
  for (const auto& [path, requests] : {std::pair{"/cut", 4}, {"/absent", 1}, {"/next_hour", 1}}) {
    const int before = server_.requests();
    EXPECT_TRUE(fails_with([this, asked = path] { download(asked); }, {path}));
    EXPECT_EQ(server_.requests() - before, requests) << path;
  }
}

TEST_F(Download, DoesNotWaitForABusyServerIfItIsToFailFast) {
  const LoopbackServer busy(
      [](const std::string&) { return "HTTP/1.0 503 Unavailable\r\nRetry-After: 20\r\n\r\n"; });
  set_environment("EDGEFUSE_MIRROR", busy.url());
  EXPECT_TRUE(fails_with([] { download_planetoid("cora", {.fail_fast = true}); }, {"503"}));
  EXPECT_EQ(busy.requests(), 1);
}

TEST_F(Download, StopsAtItsLimit) {
  const auto fetch = [&] { detail::fetch(server_.url() + "/abc", 2, [](int64_t, int64_t) {}); };
  EXPECT_TRUE(fails_with(fetch, {"limit of 2 bytes"}));
}

TEST_F(Download, ReportsProgress) {
  std::string line;
  detail::fetch(server_.url() + "/abc", 3, [&](int64_t received, int64_t total) {
    line = detail::progress_line("abc", received * 1000, total * 4000);
  });
  EXPECT_EQ(line, "Downloading abc [#####               ] 3 of 12 kB");
  EXPECT_EQ(detail::progress_line("abc", 3000, 0), "Downloading abc 3 kB");
}

TEST_F(Download, RefusesAMirrorsFileWithAnotherChecksum) {
  EXPECT_TRUE(fails_with([] { download_planetoid("Cora"); },
                         {server_.url() + "/planetoid/ind.cora.x", "checksum is wrong"}));
  EXPECT_FALSE(fs::exists(cache() / "downloads/planetoid/ind.cora.x"));
}

TEST_F(Download, AsksNothingWhenOffline) {
  set_environment("EDGEFUSE_OFFLINE", "1");
  EXPECT_TRUE(fails_with([] { planetoid("cora"); }, {"EDGEFUSE_OFFLINE"}));
  EXPECT_EQ(server_.requests(), 0);
}

TEST_F(Download, NamesACacheThatCannotBeWritten) {
  detail::write_file_atomically(scratch("new"), "a file where the folder should be");
  EXPECT_TRUE(fails_with([&] { download("/abc"); }, {"cannot write", scratch("new/file")}));
}

TEST_F(Download, FetchesCoraOnceAndOnlyWhatIsMissing) {
  if (!users_data() || !planetoid_is_local("cora", {.data_dir = *users_data()})) {
    GTEST_SKIP() << "EDGEFUSE_DATA does not hold cora";
  }
  const fs::path source = download_planetoid("cora", {.data_dir = *users_data()});
  const LoopbackServer mirror([&](const fs::path& path) {
    return LoopbackServer::ok(detail::read_file(source / path.filename()));
  });
  set_environment("EDGEFUSE_MIRROR", mirror.url());

  EXPECT_EQ(planetoid("cora").num_nodes(), 2708);
  const fs::path folder = download_planetoid("cora");
  EXPECT_EQ(mirror.requests(), 8);
  fs::remove(folder / "ind.cora.graph");
  download_planetoid("cora");
  EXPECT_EQ(mirror.requests(), 9);
}

}  // namespace
}  // namespace edgefuse::testing
