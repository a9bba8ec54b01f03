#include <atomic>
#include <cerrno>
#include <cstring>
#include <mutex>
#include <optional>
#include <utility>

#include <sys/stat.h>
#include <unistd.h>

#include <edgefuse/compile/jit/kernel_cache.h>
#include <edgefuse/compile/options.h>
#include <edgefuse/core/environment.h>
#include <edgefuse/core/fail.h>

namespace edgefuse::detail {
namespace {

namespace fs = std::filesystem;

constexpr uintmax_t kMostBytes = uintmax_t{512} << 20;
constexpr int kEntriesBetweenTrims = 256;

// Whoever can write there could put a folder of their own in the place of ours.
bool has_an_open_parent(const fs::path& folder) {
  std::error_code ignored;
  const fs::perms rights = fs::status(folder.parent_path(), ignored).permissions();
  return (rights & (fs::perms::others_write | fs::perms::sticky_bit)) == fs::perms::others_write;
}

std::string why_unusable(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder.parent_path(), error);
  if (error) return error.message();
  struct stat status{};
  if ((mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) ||
      stat(folder.c_str(), &status) != 0 || access(folder.c_str(), W_OK | X_OK) != 0) {
    return std::strerror(errno);
  }
  if (!S_ISDIR(status.st_mode)) return "it is not a folder";
  if (status.st_uid != geteuid()) return "it belongs to another user";
  if ((status.st_mode & (S_IWGRP | S_IWOTH)) != 0) return "other users can write to it";
  return has_an_open_parent(folder) ? "other users can write to the folder above it" : "";
}

std::atomic<const TemporaryFolder*> empty_cache = nullptr;

fs::path instead_of(const fs::path& folder, const std::string& problem) {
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

fs::path cache_folder() {
  if (const TemporaryFolder* chosen = empty_cache) return chosen->path();
  const fs::path folder = fs::absolute(cache_root()) / "kernels";
  const std::string problem = why_unusable(folder);
  return problem.empty() ? folder : instead_of(folder, problem);
}

// A compiler that cannot write its output fails like one that was given bad source.
bool is_nearly_full(const fs::path& folder) {
  constexpr uintmax_t kRoomForAKernel = 4 << 20;
  std::error_code ignored;
  return fs::space(folder, ignored).available < kRoomForAKernel;
}

std::optional<CachedBinary> find_entry(const fs::path& stem) {
  const fs::path file = stem.string() + ".bin";
  FileHold hold = hold_file(file);
  std::optional<std::string> bytes = hold ? read_sealed(file) : std::nullopt;
  if (!bytes) return std::nullopt;
  std::error_code ignored;
  fs::last_write_time(file, fs::file_time_type::clock::now(), ignored);  // Spares it from trimming.
  return CachedBinary{file, std::move(*bytes), std::move(hold)};
}

}  // namespace

EmptyKernelCache::EmptyKernelCache() : previous_(empty_cache.exchange(&folder_)) {}

EmptyKernelCache::~EmptyKernelCache() { empty_cache = previous_; }

CachedBinary cached_binary(const std::string& source, const std::string& extension,
                           const std::string& recipe, const BuildBinary& build) {
  const fs::path folder = cache_folder();
  const std::string key = digest(recipe + '\n' + source);
  bool is_building = false;
  const auto entry_in = [&](const fs::path& place) {
    if (auto found = find_entry(place / key)) return std::move(*found);
    if (static std::atomic<int> made = 0; made++ % kEntriesBetweenTrims == 0)
      trim_kernel_cache(place, kMostBytes);
    const FileHold source_in_use = write_and_hold(place / (key + extension), source);
    is_building = true;
    CachedBinary entry{place / (key + ".bin"), build(place / (key + extension))};
    is_building = false;
    entry.hold = write_and_hold(entry.file, sealed(entry.bytes));
    return entry;
  };
  try {
    return entry_in(folder);
  } catch (const Error& error) {
    if (is_building && !is_nearly_full(folder)) throw;
    return entry_in(instead_of(folder, is_building ? "its disk is full" : error.what()));
  }
}

}  // namespace edgefuse::detail

void edgefuse::clear_kernel_cache() {
  detail::remove_finished_entries(detail::cache_root() / "kernels");
}
