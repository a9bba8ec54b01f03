#pragma once

// Files that end with a digest of their contents, so that damaged code is never loaded.

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace edgefuse::detail {

/// 32 hexadecimal digits.
std::string digest(std::string_view text);
/// The bytes, and then their digest.
std::string sealed(const std::string& bytes);
/// The bytes before the digest, unless the file is missing or damaged.
std::optional<std::string> read_sealed(const std::filesystem::path& file);

/// Empty if the file cannot be read.
std::string read_whole(const std::filesystem::path& file);

}  // namespace edgefuse::detail
