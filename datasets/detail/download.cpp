#include <algorithm>
#include <cstdio>
#include <utility>

#include <unistd.h>

#include <edgefuse/core/environment.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/detail/download.h>
#include <edgefuse/datasets/detail/files.h>
#include <edgefuse/datasets/detail/network.h>

namespace edgefuse::detail {
namespace {

constexpr int64_t kLargestDownload = 268'435'456;

/// A line on the terminal that is redrawn in place, and wiped at the end.
class StatusLine {
 public:
  StatusLine() = default;
  StatusLine(const StatusLine&) = delete;
  StatusLine& operator=(const StatusLine&) = delete;
  ~StatusLine() { show(""); }

  void show(std::string text) {
    if (!on_terminal_ || text == shown_) return;
    shown_ = std::move(text);
    static_cast<void>(std::fputs("\r\033[K", stderr));
    static_cast<void>(std::fputs(shown_.c_str(), stderr));
  }

 private:
  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
  std::string shown_;
};

bool offline() {
  const std::string value = lowercase(environment("EDGEFUSE_OFFLINE").value_or("0"));
  return value != "0" && value != "false" && value != "no" && value != "off";
}

}  // namespace

void download(const std::string& url, std::string_view expected_sha256,
              const std::filesystem::path& destination) {
  if (offline()) fail("EDGEFUSE_OFFLINE forbids downloads");
  const std::string bytes = concerning(url, [&] {
    StatusLine status;
    const std::string label = destination.filename().string();
    return fetch(url, kLargestDownload, [&](int64_t received, int64_t total) {
      status.show(progress_line(label, received, total));
    });
  });
  if (const std::string actual = sha256(bytes); actual != expected_sha256) {
    fail("{}: the checksum is wrong, so it was not kept (SHA-256 {}, expected {})", url, actual,
         expected_sha256);
  }
  write_file_atomically(destination, bytes);
}

std::string progress_line(std::string_view label, int64_t received, int64_t total) {
  constexpr int64_t kWidth = 20;
  if (total <= 0) return fmt::format("Downloading {} {} kB", label, received / 1000);
  const std::string filled(std::min(received * kWidth / total, kWidth), '#');
  return fmt::format("Downloading {} [{:<{}}] {} of {} kB", label, filled, kWidth, received / 1000,
                     total / 1000);
}

}  // namespace edgefuse::detail
