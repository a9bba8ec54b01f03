#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <regex>
#include <tuple>
#include <vector>

#include <sys/file.h>
#include <sys/stat.h>

#include <edgefuse/compile/jit/cache_files.h>
#include <edgefuse/compile/jit/sealed_files.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/files.h>

namespace edgefuse::detail {
namespace {

namespace fs = std::filesystem;

std::shared_ptr<std::FILE> open_to_lock(const fs::path& file) {
  std::FILE* opened = std::fopen(file.c_str(), "rbe");
  if (opened == nullptr) return nullptr;
  // A child that was forked meanwhile shares the lock, so closing alone would not release it.
  return {opened, [](std::FILE* stream) {
            flock(fileno(stream), LOCK_UN);
            std::fclose(stream);
          }};
}

// On a file system that has no locks, nothing counts as held.
std::error_code remove_unless_held(const fs::path& file) {
  std::error_code error;
  const auto stream = open_to_lock(file);
  if (stream && flock(fileno(stream.get()), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    return error;
  fs::remove(file, error);
  return error;
}

// Those with the name of a binary, of a source, or of a scratch file of either.
std::vector<fs::path> files_named_as_ours(const fs::path& folder, std::error_code& error) {
  static const std::regex ours(R"([0-9a-f]{32}\.(bin|cpp|cu|tuning)(\.[0-9-]+\.partial)?)");
  std::vector<fs::path> files;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    std::error_code gone;
    if (fs::is_regular_file(entry->symlink_status(gone)) &&
        std::regex_match(entry->path().filename().string(), ours))
      files.push_back(entry->path());
  }
  return files;
}

}  // namespace

FileHold hold_file(const fs::path& file) {
  const auto stream = open_to_lock(file);
  if (!stream) return nullptr;
  while (flock(fileno(stream.get()), LOCK_SH) != 0 && errno == EINTR) {
  }
  struct stat status{};
  const bool was_deleted = fstat(fileno(stream.get()), &status) == 0 && status.st_nlink == 0;
  return was_deleted ? nullptr : stream;
}

FileHold write_and_hold(const fs::path& file, const std::string& bytes) {
  // Another process may hold this very file, and would not hold one that replaced it.
  if (FileHold hold = hold_file(file); hold && read_whole(file) == bytes) return hold;
  constexpr int kMostWrites = 8;  // It may be deleted before it is held.
  for (int writes = 0; writes < kMostWrites; ++writes) {
    write_file_atomically(file, bytes);
    if (FileHold hold = hold_file(file)) return hold;
  }
  fail("cannot open {}: {}", file.string(), std::strerror(errno));
}

void trim_kernel_cache(const fs::path& folder, uintmax_t most_bytes) {
  std::vector<std::tuple<fs::file_time_type, uintmax_t, fs::path>> files;
  uintmax_t total = 0;
  std::error_code error;
  for (const fs::path& file : files_named_as_ours(folder, error)) {
    const uintmax_t bytes = fs::file_size(file, error);
    if (error) continue;
    total += bytes;
    files.emplace_back(fs::last_write_time(file, error), bytes, file);
  }
  std::ranges::sort(files);
  // A newer one may be a scratch file that is still being written.
  const auto settled = fs::file_time_type::clock::now() - std::chrono::minutes(1);
  for (const auto& [used, bytes, file] : files) {
    if (total <= most_bytes || used > settled) return;
    const bool is_ours = file.extension() != ".bin" || read_sealed(file).has_value();
    if (is_ours && remove_unless_held(file)) continue;  // It could not be removed.
    total -= bytes;
  }
}

void remove_finished_entries(const fs::path& folder) {
  const auto check = [&](const std::error_code& error) {
    if (error && error != std::errc::no_such_file_or_directory)
      fail("cannot clear the kernel cache {}: {}", folder.string(), error.message());
  };
  std::error_code error;
  std::vector<fs::path> files = files_named_as_ours(folder, error);
  check(error);
  std::erase_if(files, [](const fs::path& file) {
    return !read_sealed(fs::path(file).replace_extension(".bin"));
  });
  for (const fs::path& file : files) check(remove_unless_held(file));
}

}  // namespace edgefuse::detail
