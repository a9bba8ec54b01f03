#include <algorithm>
#include <cstring>
#include <fstream>

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/files.h>
#include <edgefuse/core/kernels/backend.h>
#include <edgefuse/core/memory/host_memory.h>

namespace edgefuse::detail {
namespace {

class Descriptor {
 public:
  Descriptor(const std::filesystem::path& path, int flags)
      : number_(open(path.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR)) {
    if (number_ < 0) fail("cannot open {}: {}", path.string(), std::strerror(errno));
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(number_); }

  int operator*() const { return number_; }

 private:
  int number_;
};

int64_t bytes_of(const Shape& shape, DType dtype) {
  return std::max<int64_t>(numel(shape) * size_of(dtype), 1);
}

std::shared_ptr<Storage> mapped(const Descriptor& file, int64_t offset, int64_t bytes, int access) {
  const int64_t lead = offset % sysconf(_SC_PAGESIZE);
  void* start = mmap(nullptr, lead + bytes, access, MAP_SHARED, *file, offset - lead);
  if (start == MAP_FAILED) fail("cannot map {} bytes of a file: {}", bytes, std::strerror(errno));
  const std::shared_ptr<void> pages(start, [=](void* first) { munmap(first, lead + bytes); });
  return std::make_shared<Storage>(
      std::shared_ptr<void>(pages, static_cast<std::byte*>(start) + lead), Storage::Kind::Mapped);
}

std::shared_ptr<Storage> temporary_file(int64_t bytes) {
  const TemporaryFolder folder;
  const Descriptor file(folder.path() / "values", O_RDWR | O_CREAT);
  // Found at a write instead, a full disk would be a signal.
  if (const int error = posix_fallocate(*file, 0, bytes); error != 0) {
    fail("cannot keep {} MiB in {}: {}. Set TMPDIR to a folder with more room", bytes >> 20,
         folder.path().parent_path().string(), std::strerror(error));
  }
  return mapped(file, 0, bytes, PROT_READ | PROT_WRITE);
}

// The number after `key` in a file of such pairs; or with no key, the file's first.
std::optional<int64_t> figure_in(const char* path, std::string_view key = {}) {
  std::ifstream file(path);
  for (std::string word; !key.empty() && word != key && file >> word;) {
  }
  int64_t figure = 0;
  return file >> figure ? std::optional(figure) : std::nullopt;
}

}  // namespace

Tensor allocate_pinned(const Shape& shape, DType dtype) {
  const Device gpu = Device::cuda();
  return view_of(
      std::make_shared<Storage>(pinned_memory(bytes_of(shape, dtype)), Storage::Kind::Pinned), 0,
      {shape, dtype, gpu});
}

Tensor map_file(const std::filesystem::path& path, int64_t offset, const Shape& shape,
                DType dtype) {
  const Descriptor file(path, O_RDONLY);
  if (offset + bytes_of(shape, dtype) > lseek(*file, 0, SEEK_END)) fail("it is cut short");
  auto storage = mapped(file, offset, bytes_of(shape, dtype), PROT_READ);
  storage->read_only = true;
  return view_of(std::move(storage), 0, {shape, dtype, Device::cpu()});
}

Tensor allocate_beside(const Tensor& other, const Shape& shape) {
  const TensorType type{shape, other.dtype(), other.device()};
  const Storage::Kind kind = other.impl().storage->kind();
  if (kind == Storage::Kind::Pinned) return allocate_pinned(shape, type.dtype);
  if (kind == Storage::Kind::Mapped)
    return view_of(temporary_file(bytes_of(shape, type.dtype)), 0, type);
  return allocate(type);
}

int64_t available_host_bytes() {
  const auto memory = figure_in("/proc/meminfo", "MemAvailable:");
  if (!memory) return INT64_MAX;
  const int64_t swap = 1024 * figure_in("/proc/meminfo", "SwapFree:").value_or(0);
  const auto limit = figure_in("/sys/fs/cgroup/memory.max");
  const int64_t used = figure_in("/sys/fs/cgroup/memory.stat", "anon").value_or(0);
  return std::min(1024 * *memory, limit ? *limit - used : INT64_MAX) + swap;
}

}  // namespace edgefuse::detail
