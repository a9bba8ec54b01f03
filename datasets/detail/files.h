#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include <edgefuse/core/io/files.h>

namespace edgefuse::detail {

/// Whether `path` is a regular file, or a link to one. One that cannot be reached is not.
bool is_file(const std::filesystem::path& path);

/// The entry of `folder` called `name` in any letter case, or folder / name if there is none.
std::filesystem::path child_in_any_case(const std::filesystem::path& folder, std::string_view name);

/// Adds bytes to the end of a file.
using Append = std::function<void(std::string_view bytes)>;

/// Like write_file_atomically(), for a file too large to hold: `fill` appends it piece by piece.
void write_file_in_pieces(const std::filesystem::path& path,
                          const std::function<void(const Append&)>& fill);

/// CRC-32, to notice accidental change. `so_far` is that of any bytes before these.
uint32_t checksum(std::string_view bytes, uint32_t so_far = 0);

}  // namespace edgefuse::detail
