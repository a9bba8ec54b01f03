#include <cstring>
#include <fstream>

#include <edgefuse/compile/inspect/dump.h>
#include <edgefuse/core/fail.h>

namespace edgefuse::detail {

Dump::Dump(const std::string& root) {
  if (root.empty()) return;
  std::error_code error;
  std::filesystem::create_directories(root, error);
  for (int number = 1; !error; ++number) {
    folder_ = std::filesystem::path(root) / fmt::format("compilation-{}", number);
    if (std::filesystem::create_directory(folder_, error)) return;
  }
  fail("dump: cannot make a folder in {}: {}", root, error.message());
}

void Dump::write(const std::string& name, const std::string& text) {
  const std::filesystem::path file = folder_ / fmt::format("{:03}-{}", ++files_, name);
  std::ofstream stream(file);
  stream << text;
  stream.close();
  if (!stream) fail("dump: cannot write {}: {}", file.string(), std::strerror(errno));
}

}  // namespace edgefuse::detail
