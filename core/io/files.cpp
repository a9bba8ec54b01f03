#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <system_error>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <edgefuse/core/environment.h>
#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/files.h>
#include <edgefuse/core/io/text.h>

namespace edgefuse::detail {
namespace {

namespace fs = std::filesystem;

constexpr uintmax_t kLargestFile = uintmax_t{1} << 30U;

struct CloseFile {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

std::error_code last_error() { return {errno, std::generic_category()}; }

void check_written(const fs::path& path, const std::error_code& error) {
  if (error) fail("cannot write {}: {}", path.string(), error.message());
}

// To open one of these again would empty the file that the shell sent it to.
std::FILE* standard_stream(const fs::path& path) {
  if (path == "/dev/stdout") return stdout;
  return path == "/dev/stderr" ? stderr : nullptr;
}

bool is_stream(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored) || standard_stream(path) != nullptr ||
         path.parent_path() == "/dev/fd" || path.parent_path() == "/proc/self/fd";
}

std::error_code write_bytes(const fs::path& path, std::string_view bytes) {
  std::FILE* const standard = standard_stream(path);
  const char* mode = is_stream(path) ? "abe" : "wbe";
  const File opened(standard != nullptr ? nullptr : std::fopen(path.c_str(), mode));
  std::FILE* const file = opened ? opened.get() : standard;
  const bool written = file != nullptr &&
                       std::fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size() &&
                       std::fflush(file) == 0;
  return written ? std::error_code() : last_error();
}

bool is_hdf5(const fs::path& path) { return first_bytes(path, kHdf5Magic.size()) == kHdf5Magic; }

// A rename could otherwise reach the disk before the bytes do.
std::error_code flush_to_disk(const fs::path& path) {
  const File file(std::fopen(path.c_str(), "rbe"));
  return file && fsync(fileno(file.get())) == 0 ? std::error_code() : last_error();
}

/// The file that becomes `path`, or the one that `path` links to, unless its scope ends first.
class PartialFile {
 public:
  explicit PartialFile(const fs::path& path) : path_(path) {
    std::error_code error;
    if (fs::is_directory(path, error)) fail("cannot write {}: it is a folder", path.string());
    if (is_stream(path)) fail("cannot write {}: it is not a regular file", path.string());
    if (fs::is_symlink(path, error) && fs::exists(path, error)) path_ = fs::canonical(path);
    error.clear();
    if (path_.has_parent_path()) fs::create_directories(path_.parent_path(), error);
    check_written(path, error);
    partial_ = scratch_name(path_);
    if (struct stat old{}; stat(path_.c_str(), &old) == 0) create_like(old);
  }
  PartialFile(const PartialFile&) = delete;
  PartialFile& operator=(const PartialFile&) = delete;
  ~PartialFile() { static_cast<void>(std::remove(partial_.c_str())); }

  const fs::path& path() const { return partial_; }

  void finish() const {
    // Such as a checkpoint, whose name was given for predictions or weights by mistake.
    if (is_hdf5(path_) && !is_hdf5(partial_))
      fail("cannot write {}: that would replace an HDF5 file by another kind", path_.string());
    std::error_code error = flush_to_disk(partial_);
    if (!error) fs::rename(partial_, path_, error);
    check_written(path_, error);
  }

 private:
  // A rename asks only for the folder's permission, and would drop the file's own. The new file is
  // private until it has the old one's group, so that nobody else can open it in between.
  void create_like(const struct stat& old) const {
    if ((old.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) == 0 || access(path_.c_str(), W_OK) != 0)
      fail("cannot write {}: it is read-only", path_.string());
    const int file = open(partial_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0) check_written(path_, last_error());
    const bool has_group = fchown(file, old.st_uid, old.st_gid) == 0 ||
                           fchown(file, static_cast<uid_t>(-1), old.st_gid) == 0;
    fchmod(file, old.st_mode & (has_group ? ACCESSPERMS : S_IRWXU | S_IRWXO));
    close(file);
  }

  fs::path path_;
  fs::path partial_;
};

}  // namespace

InputFile::InputFile(const fs::path& path) {
  std::error_code error;
  size_ = fs::file_size(path, error);
  if (error) fail("{}", error.message());
  file_ = File(std::fopen(path.c_str(), "rbe"));
  if (!file_) fail("{}", last_error().message());
}

void InputFile::seek(uint64_t position) {
  if (fseeko(file_.get(), static_cast<off_t>(position), SEEK_SET) != 0)
    fail("{}", last_error().message());
}

void InputFile::read(std::span<char> buffer) {
  if (std::fread(buffer.data(), 1, buffer.size(), file_.get()) == buffer.size()) return;
  fail("{}", std::ferror(file_.get()) != 0 ? last_error().message() : "it is cut short");
}

std::string InputFile::read(uint64_t count) {
  if (count > size_) fail("it is cut short");
  std::string bytes(count, '\0');
  read(bytes);
  return bytes;
}

std::string read_file(const fs::path& path) {
  InputFile file = concerning("cannot read " + path.string(), [&] { return InputFile(path); });
  if (file.size() > kLargestFile)
    fail("{} has {} bytes; the limit is 1 GiB", path.string(), file.size());
  return concerning("cannot read " + path.string(), [&] { return file.read(file.size()); });
}

std::string first_bytes(const fs::path& path, size_t count) {
  std::error_code ignored;
  const File file(fs::is_regular_file(path, ignored) ? std::fopen(path.c_str(), "rbe") : nullptr);
  std::string bytes(count, '\0');
  bytes.resize(file ? std::fread(bytes.data(), 1, count, file.get()) : 0);
  return bytes;
}

fs::path scratch_name(const fs::path& path) {
  static std::atomic<uint64_t> count = 0;
  return fmt::format("{}.{}-{}.partial", path.string(), getpid(), count++);
}

void replace_file(const fs::path& path, const std::function<void(const fs::path&)>& write) {
  const PartialFile partial(path);
  write(partial.path());
  partial.finish();
}

void write_file_atomically(const fs::path& path, std::string_view bytes) {
  const auto write = [&](const fs::path& file) { check_written(path, write_bytes(file, bytes)); };
  is_stream(path) ? write(path) : replace_file(path, write);
}

void check_writable(const fs::path& path) {
  if (!is_stream(path)) check_written(path, write_bytes(PartialFile(path).path(), ""));
}

void write_and_keep_old(const fs::path& path, const std::function<void()>& write) {
  std::error_code error;
  if (is_stream(path) || !fs::is_regular_file(path, error) || fs::is_empty(path, error)) {
    write();
    return;
  }
  fs::path kept = path;
  for (int number = 1; fs::exists(fs::symlink_status(kept, error)); ++number) {
    kept.replace_filename(
        fmt::format("{}.{}{}", path.stem().string(), number, path.extension().string()));
  }
  // A second name needs no room on the disk, but not every file system gives one.
  fs::create_hard_link(fs::canonical(path), kept, error);
  if (error) {
    replace_file(kept, [&](const fs::path& partial) {
      fs::copy_file(path, partial, error);
      check_written(kept, error);
    });
  }
  try {
    write();
  } catch (...) {
    fs::remove(kept, error);
    throw;
  }
  warn(fmt::format("what was in {} is kept as {}", path.string(), kept.string()));
}

TemporaryFolder::TemporaryFolder() {
  std::error_code error;
  path_ = fs::temp_directory_path(error) / "edgefuse-XXXXXX";
  if (error)
    fail("there is no folder for temporary files: {}. Set TMPDIR to one that exists",
         error.message());
  if (mkdtemp(path_.data()) == nullptr)
    fail("cannot make the folder {}: {}", path_, last_error().message());
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace edgefuse::detail
