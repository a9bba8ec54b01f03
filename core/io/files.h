#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

namespace edgefuse::detail {

/// All the bytes of a regular file of at most 1 GiB.
std::string read_file(const std::filesystem::path& path);

/// A name beside `path` that no other thread or process uses.
std::filesystem::path scratch_name(const std::filesystem::path& path);

/// Has `write` fill a file beside `path`, and then renames that, so that no reader ever sees part
/// of a file, whoever else is writing it. Makes the folder if need be.
void replace_file(const std::filesystem::path& path,
                  const std::function<void(const std::filesystem::path& partial)>& write);

/// The same for bytes at hand. A pipe or a device, such as /dev/stdout, is written in place.
void write_file_atomically(const std::filesystem::path& path, std::string_view bytes);

/// Throws unless a file could be written there now: for a check ahead of long work.
void check_writable(const std::filesystem::path& path);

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
