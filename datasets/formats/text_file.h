#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace edgefuse::detail {

/// UTF-8 with no byte-order mark, from that, UTF-16 or UTF-32, or else from Windows-1252.
std::string as_utf8(std::string bytes);

/// The same for a file or a pipe, which may be gzipped. Errors leave it to the caller to name it.
std::string read_text(const std::filesystem::path& path);

/// Throws if a small compressed file would fill the memory.
void check_growth(uint64_t packed, uint64_t unpacked);

}  // namespace edgefuse::detail
