#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace edgefuse::detail {

/// UTF-8 with no byte-order mark: from that, from an encoding that ICU recognises, or else from
/// Windows-1252. `version` is LoadOptions::version; 1 recognises only UTF-16 and UTF-32.
std::string as_utf8(std::string bytes, int version = 2);

/// The same for a file or a pipe, which may be gzipped. Errors leave it to the caller to name it.
std::string read_text(const std::filesystem::path& path, int version = 2);

/// Throws if a small compressed file would fill the memory.
void check_growth(uint64_t packed, uint64_t unpacked);

}  // namespace edgefuse::detail
