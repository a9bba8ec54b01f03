#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace edgefuse::detail {

/// Saves the file at `url` as `destination`, which appears only when it is whole and has the given
/// SHA-256. Draws a progress bar if standard error is a terminal. Refuses under EDGEFUSE_OFFLINE.
void download(const std::string& url, std::string_view expected_sha256,
              const std::filesystem::path& destination);

/// One state of the progress bar. A `total` of 0 is unknown.
std::string progress_line(std::string_view label, int64_t received, int64_t total);

}  // namespace edgefuse::detail
