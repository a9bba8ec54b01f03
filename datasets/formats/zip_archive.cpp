#include <algorithm>
#include <system_error>

#include <zip.h>

#include <edgefuse/core/fail.h>
#include <edgefuse/datasets/formats/zip_archive.h>
#include <edgefuse/datasets/text/text_file.h>

namespace edgefuse::detail {
namespace {

/// Deflate cannot shrink anything by more than this.
constexpr uint64_t kBestCompression = 1032;

std::string describe(int code) {
  zip_error_t error;
  zip_error_init_with_code(&error, code);
  std::string text = zip_error_strerror(&error);
  zip_error_fini(&error);
  return text;
}

}  // namespace

ZipMember::ZipMember(zip_file* file, uint64_t size) : file_(file, zip_fclose), size_(size) {}

void ZipMember::read(std::span<char> buffer) {
  const auto read_some = [&](std::span<char> into) {
    const zip_int64_t count = zip_fread(file_.get(), into.data(), into.size());
    if (count < 0) fail("it is damaged: {}", zip_file_strerror(file_.get()));
    return count;
  };
  if (read_some(buffer) != std::ssize(buffer)) fail("it is damaged: its data ends early");
  position_ += buffer.size();
  // libzip compares checksums only when it is asked for more than there is.
  char extra = 0;
  if (position_ == size_ && read_some({&extra, 1}) != 0) fail("it is damaged: its data runs over");
}

ZipArchive::ZipArchive(const std::filesystem::path& path) : archive_(nullptr, zip_discard) {
  std::error_code error;
  file_size_ = std::filesystem::file_size(path, error);
  if (error) fail("{}", error.message());
  int code = 0;
  archive_.reset(zip_open(path.c_str(), ZIP_RDONLY, &code));
  if (code == ZIP_ER_NOZIP) fail("it is not a zip archive, or it was cut short");
  if (!archive_) fail("cannot open it as a zip archive: {}", describe(code));
  uint64_t unpacked = 0;
  zip_stat_t member;
  for (zip_uint64_t index = 0; zip_stat_index(archive_.get(), index, 0, &member) == 0; ++index)
    unpacked += std::min(member.size, file_size_ * kBestCompression);
  check_growth(file_size_, unpacked);
}

std::vector<std::string> ZipArchive::names() const {
  std::vector<std::string> names;
  const zip_int64_t count = zip_get_num_entries(archive_.get(), 0);
  for (zip_int64_t index = 0; index < count; ++index) {
    if (const char* name = zip_get_name(archive_.get(), index, 0)) names.emplace_back(name);
  }
  return names;
}

ZipMember ZipArchive::open(const std::string& name) const {
  zip_stat_t member;
  if (zip_stat(archive_.get(), name.c_str(), 0, &member) != 0) {
    fail("{}", zip_strerror(archive_.get()));
  }
  const uint64_t growth = member.comp_method == ZIP_CM_STORE ? 1 : kBestCompression;
  if (member.comp_size > file_size_ || member.size / growth > member.comp_size) {
    fail("it claims {} bytes, which an archive of {} cannot hold", member.size, file_size_);
  }
  zip_file* file = zip_fopen_index(archive_.get(), member.index, 0);
  if (file == nullptr) fail("{}", zip_strerror(archive_.get()));
  return {file, member.size};
}

std::string ZipArchive::read(const std::string& name) const {
  ZipMember member = open(name);
  std::string bytes(member.size(), '\0');
  member.read(bytes);
  return bytes;
}

}  // namespace edgefuse::detail
