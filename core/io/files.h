#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace edgefuse::detail {

inline constexpr std::string_view kHdf5Magic = "\x89HDF";

/// All the bytes of a regular file of at most 1 GiB.
std::string read_file(const std::filesystem::path& path);

/// A regular file, read in pieces. Errors leave it to the caller to name the file.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);

  uint64_t size() const { return size_; }
  void seek(uint64_t position);
  /// Fills `buffer` with the next bytes, or throws.
  void read(std::span<char> buffer);
  std::string read(uint64_t count);

 private:
  uint64_t size_ = 0;
  std::shared_ptr<std::FILE> file_;
};

/// The first `count` bytes of a regular file, or as many as can be read: to tell its format.
std::string first_bytes(const std::filesystem::path& path, size_t count);

/// A name beside `path` that no other thread or process uses.
std::filesystem::path scratch_name(const std::filesystem::path& path);

/// Has `write` fill a file beside `path`, and then renames that, so that no reader ever sees part
/// of a file, whoever else is writing it. Makes the folder if need be. A file that was there passes
/// on its owner and mode; one that is read-only is refused.
void replace_file(const std::filesystem::path& path,
                  const std::function<void(const std::filesystem::path& partial)>& write);

/// The same for bytes at hand. A pipe or a device, such as /dev/stdout, is written in place.
void write_file_atomically(const std::filesystem::path& path, std::string_view bytes);

/// Throws unless a file could be written there now: for a check ahead of long work.
void check_writable(const std::filesystem::path& path);

/// Calls `write`, which replaces `path`. A file that was there, say model.h5, is kept under the
/// first free name of model.1.h5, model.2.h5 and so on.
void write_and_keep_old(const std::filesystem::path& path, const std::function<void()>& write);

/// A new private folder, removed with all that it holds at the end of its scope.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  std::filesystem::path path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace edgefuse::detail
