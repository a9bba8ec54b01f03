#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

struct zip;
struct zip_file;

namespace edgefuse::detail {

/// One member of a ZipArchive, read from start to end. It must not outlive the archive.
class ZipMember {
 public:
  /// In bytes, once decompressed.
  uint64_t size() const { return size_; }
  /// Fills `buffer` with the next bytes. Reading the last one verifies the member's checksum.
  void read(std::span<char> buffer);

 private:
  friend class ZipArchive;
  ZipMember(zip_file* file, uint64_t size);

  std::unique_ptr<zip_file, int (*)(zip_file*)> file_;
  uint64_t size_;
  uint64_t position_ = 0;
};

/// A zip file, open for reading. Errors leave it to the caller to name the file.
class ZipArchive {
 public:
  explicit ZipArchive(const std::filesystem::path& path);

  std::vector<std::string> names() const;
  /// Refuses a member that claims more bytes than the archive could hold.
  ZipMember open(const std::string& name) const;
  std::string read(const std::string& name) const;

 private:
  std::unique_ptr<zip, void (*)(zip*)> archive_;
  uint64_t file_size_ = 0;
};

}  // namespace edgefuse::detail
