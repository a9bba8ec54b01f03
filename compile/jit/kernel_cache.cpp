#include <atomic>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <mutex>
#include <sstream>

#include <sys/stat.h>
#include <unistd.h>

#include <edgefuse/compile/jit/kernel_cache.h>
#include <edgefuse/compile/options.h>
#include <edgefuse/core/environment.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/scalar_math.h>

namespace edgefuse::detail {
namespace {

namespace fs = std::filesystem;

constexpr size_t kDigestLength = 32;

std::string why_unusable(const fs::path& folder) {
  std::error_code ignored;
  fs::create_directories(folder.parent_path(), ignored);
  struct stat status{};
  if ((mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) ||
      stat(folder.c_str(), &status) != 0 || access(folder.c_str(), W_OK | X_OK) != 0) {
    return std::strerror(errno);
  }
  if (!S_ISDIR(status.st_mode)) return "it is not a folder";
  if (status.st_uid != geteuid()) return "it belongs to another user";
  return (status.st_mode & (S_IWGRP | S_IWOTH)) != 0 ? "other users can write to it" : "";
}

std::atomic<const TemporaryFolder*> stand_in = nullptr;

fs::path cache_folder() {
  if (const TemporaryFolder* chosen = stand_in) return chosen->path();
  fs::path folder = fs::absolute(cache_root()) / "kernels";
  const std::string problem = why_unusable(folder);
  if (problem.empty()) return folder;
  static const TemporaryFolder instead;
  static std::once_flag reported;
  std::call_once(reported, [&] {
    warn(
        fmt::format("compiled kernels will not be kept, because {} cannot be used: {}. Set "
                    "EDGEFUSE_CACHE to a folder of your own",
                    folder.string(), problem));
  });
  return instead.path();
}

}  // namespace

// 128 bits, against accidents only: nobody else can write to the folder.
std::string digest(std::string_view text) {
  uint64_t low = text.size();
  uint64_t high = ~low;
  for (size_t at = 0; at < text.size(); at += sizeof(uint64_t)) {
    uint64_t word = 0;
    std::memcpy(&word, text.data() + at, std::min(sizeof word, text.size() - at));
    low = math::random_key(low ^ word);
    high = math::random_key(high + word) + low;
  }
  return fmt::format("{:016x}{:016x}", high, low);
}

std::string sealed(const std::string& bytes) { return bytes + digest(bytes); }

std::optional<std::string> read_sealed(const fs::path& file) {
  const std::string whole = read_whole(file);
  if (whole.size() <= kDigestLength) return std::nullopt;
  std::string bytes = whole.substr(0, whole.size() - kDigestLength);
  return whole.ends_with(digest(bytes)) ? std::optional(std::move(bytes)) : std::nullopt;
}

EmptyKernelCache::EmptyKernelCache() : previous_(stand_in.exchange(&folder_)) {}

EmptyKernelCache::~EmptyKernelCache() { stand_in = previous_; }

std::string read_whole(const fs::path& file) {
  std::ostringstream bytes;
  bytes << std::ifstream(file, std::ios::binary).rdbuf();
  return std::move(bytes).str();
}

CachedBinary cached_binary(const std::string& source, const std::string& extension,
                           const std::string& recipe, const BuildBinary& build) {
  const fs::path stem = cache_folder() / digest(recipe + '\n' + source);
  CachedBinary entry{stem.string() + ".bin", {}};
  if (auto bytes = read_sealed(entry.file)) return {entry.file, std::move(*bytes)};
  const fs::path source_file = stem.string() + extension;
  write_file_atomically(source_file, source);
  entry.bytes = build(source_file);
  write_file_atomically(entry.file, sealed(entry.bytes));
  return entry;
}

}  // namespace edgefuse::detail

void edgefuse::clear_kernel_cache() {
  std::error_code error;
  const std::filesystem::path folder = detail::cache_root() / "kernels";
  std::filesystem::remove_all(folder, error);
  if (error) fail("cannot clear the kernel cache {}: {}", folder.string(), error.message());
}
