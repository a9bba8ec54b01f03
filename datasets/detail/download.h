#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace edgefuse::detail {

/// How long a download waits. The defaults are for a user who asked for the file.
struct Patience {
  /// For a connection; see fetch(). A server that asks for a longer pause is not tried again.
  std::chrono::seconds timeout{30};
  /// After a busy server or a cut transfer. The pause before each is twice that before the last.
  int retries = 3;
  std::chrono::milliseconds first_pause{1000};
};

/// For a caller that can do without the file.
inline constexpr Patience kLittlePatience{std::chrono::seconds(4), 2,
                                          std::chrono::milliseconds(200)};

/// Saves the file at `url` as `destination`, which appears only when it is whole and has the given
/// SHA-256. Draws a progress bar if standard error is a terminal. Refuses under EDGEFUSE_OFFLINE.
void download(const std::string& url, std::string_view expected_sha256,
              const std::filesystem::path& destination, const Patience& patience = {});

/// One state of the progress bar. A `total` of 0 is unknown.
std::string progress_line(std::string_view label, int64_t received, int64_t total);

}  // namespace edgefuse::detail
