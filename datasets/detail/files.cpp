#include <cerrno>
#include <fstream>
#include <system_error>

#include <zlib.h>

#include <edgefuse/core/fail.h>
#include <edgefuse/core/io/text.h>
#include <edgefuse/datasets/detail/files.h>

namespace edgefuse::detail {

namespace fs = std::filesystem;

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

void write_file_in_pieces(const fs::path& path, const std::function<void(const Append&)>& fill) {
  const auto write_to = [&](const fs::path& file) {
    std::ofstream stream(file, std::ios::binary);
    fill([&](std::string_view bytes) {
      if (!(stream << bytes).flush())
        fail("cannot write {}: {}", path.string(), std::generic_category().message(errno));
    });
  };
  const fs::path folder = path.parent_path();
  if (folder == "/dev" || folder == "/dev/fd" || folder == "/proc/self/fd") {
    // These stay open between pieces, and each piece is added to what they hold.
    fill([&](std::string_view bytes) { write_file_atomically(path, bytes); });
  } else if (std::error_code ignored; fs::is_other(path, ignored)) {
    write_to(path);
  } else {
    replace_file(path, write_to);
  }
}

uint32_t checksum(std::string_view bytes, uint32_t so_far) {
  if (bytes.empty()) return so_far;
  const auto* data = reinterpret_cast<const Bytef*>(bytes.data());
  return static_cast<uint32_t>(crc32_z(so_far, data, bytes.size()));
}

}  // namespace edgefuse::detail
