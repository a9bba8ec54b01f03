#include <atomic>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include <unistd.h>
#include <zlib.h>

#include <edgefuse/core/fail.h>
#include <edgefuse/datasets/detail/files.h>
#include <edgefuse/datasets/detail/text.h>

namespace edgefuse::detail {
namespace {

namespace fs = std::filesystem;

constexpr uintmax_t kLargestFile = uintmax_t{1} << 30U;

struct CloseFile {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

std::error_code last_error() { return {errno, std::generic_category()}; }

/// Returns once the bytes are on the disk: a rename could otherwise get there before them.
std::error_code write_durably(const fs::path& path, std::string_view bytes) {
  const File file(std::fopen(path.c_str(), "wbe"));
  const bool written = file &&
                       std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size() &&
                       std::fflush(file.get()) == 0 && fsync(fileno(file.get())) == 0;
  return written ? std::error_code() : last_error();
}

}  // namespace

std::string read_file(const fs::path& path) {
  std::error_code error;
  const uintmax_t size = fs::file_size(path, error);
  if (error) fail("cannot read {}: {}", path.string(), error.message());
  if (size > kLargestFile) fail("{} has {} bytes; the limit is 1 GiB", path.string(), size);

  const File file(std::fopen(path.c_str(), "rbe"));
  if (!file) fail("cannot read {}: {}", path.string(), last_error().message());
  std::string bytes(size, '\0');
  if (std::fread(bytes.data(), 1, size, file.get()) != size) {
    fail("cannot read all {} bytes of {}", size, path.string());
  }
  return bytes;
}

void write_file_atomically(const fs::path& path, std::string_view bytes) {
  static std::atomic<int> writes = 0;
  const fs::path partial = fmt::format("{}.{}-{}.partial", path.string(), getpid(), writes++);
  std::error_code error;
  if (path.has_parent_path()) fs::create_directories(path.parent_path(), error);
  if (!error) error = write_durably(partial, bytes);
  if (!error) fs::rename(partial, path, error);
  if (error) {
    std::error_code ignored;
    fs::remove(partial, ignored);
    fail("cannot write {}: {}", path.string(), error.message());
  }
}

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

fs::path child_in_any_case(const fs::path& folder, std::string_view name) {
  std::error_code error;
  if (fs::exists(folder / name, error)) return folder / name;
  const std::string wanted = lowercase(name);
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    if (lowercase(entry->path().filename().string()) == wanted) return entry->path();
  }
  return folder / name;
}

uint32_t checksum(std::string_view bytes) {
  const auto* data = reinterpret_cast<const Bytef*>(bytes.data());
  return static_cast<uint32_t>(crc32_z(0, data, bytes.size()));
}

}  // namespace edgefuse::detail
