#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace edgefuse::detail {

/// All the bytes of a regular file of at most 1 GiB.
std::string read_file(const std::filesystem::path& path);

/// Writes beside `path` and then renames, so that no reader ever sees part of a file, whoever else
/// is writing it. Makes the folder if need be.
void write_file_atomically(const std::filesystem::path& path, std::string_view bytes);

/// Whether `path` is a regular file, or a link to one. One that cannot be reached is not.
bool is_file(const std::filesystem::path& path);

/// The entry of `folder` called `name` in any letter case, or folder / name if there is none.
std::filesystem::path child_in_any_case(const std::filesystem::path& folder, std::string_view name);

/// CRC-32, to notice accidental change.
uint32_t checksum(std::string_view bytes);

}  // namespace edgefuse::detail
