#pragma once

// The files of the kernel cache. An entry is DIGEST.bin, with its source beside it. The folder may
// also hold a user's own files, and those that other processes are using: neither is ever deleted.

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

namespace edgefuse::detail {

/// While one lives, no process deletes its file from the cache.
using FileHold = std::shared_ptr<const void>;

/// Null if the file cannot be opened.
FileHold hold_file(const std::filesystem::path& file);
/// Makes `file` hold `bytes`, unless it does already.
FileHold write_and_hold(const std::filesystem::path& file, const std::string& bytes);

/// Deletes the files that have gone unused the longest, until the rest take `most_bytes`.
void trim_kernel_cache(const std::filesystem::path& folder, uintmax_t most_bytes);
/// Deletes each whole binary, and its source.
void remove_finished_entries(const std::filesystem::path& folder);

}  // namespace edgefuse::detail
