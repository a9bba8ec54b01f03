#include <system_error>

#include <zlib.h>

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

uint32_t checksum(std::string_view bytes, uint32_t so_far) {
  if (bytes.empty()) return so_far;
  const auto* data = reinterpret_cast<const Bytef*>(bytes.data());
  return static_cast<uint32_t>(crc32_z(so_far, data, bytes.size()));
}

}  // namespace edgefuse::detail
