#include <algorithm>
#include <cstdio>
#include <thread>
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

std::string fetch_checked(const std::string& url, std::string_view expected_sha256,
                          const std::string& label, std::chrono::seconds timeout) {
  StatusLine status;
  bool has_length = false;
  const auto show = [&](int64_t received, int64_t total) {
    has_length = total > 0;
    status.show(progress_line(label, received, total));
  };
  std::string bytes = fetch(url, kLargestDownload, show, timeout);
  const std::string actual = sha256(bytes);
  if (actual == expected_sha256) return bytes;
  const std::string message =
      fmt::format("the checksum is wrong, so it was not kept (SHA-256 {}, expected {})", actual,
                  expected_sha256);
  // If the server gave no length, nothing else shows that the transfer was cut.
  if (!has_length) throw TransientError(message);
  fail("{}", message);
}

}  // namespace

void download(const std::string& url, std::string_view expected_sha256,
              const std::filesystem::path& destination, const Patience& patience) {
  if (offline()) fail("EDGEFUSE_OFFLINE forbids downloads");
  const std::string bytes = concerning(url, [&] {
    std::chrono::milliseconds pause = patience.first_pause;
    for (int retries = 0;; ++retries, pause *= 2) {
      try {
        return fetch_checked(url, expected_sha256, destination.filename(), patience.timeout);
      } catch (const TransientError& error) {
        if (retries == patience.retries || error.retry_after > patience.timeout) throw;
        warn(fmt::format("{}: {}; trying again", url, error.what()));
        std::this_thread::sleep_for(std::max<std::chrono::milliseconds>(pause, error.retry_after));
      }
    }
  });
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
