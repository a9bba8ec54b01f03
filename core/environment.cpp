#include <cstdio>
#include <cstdlib>

#include <fmt/format.h>
#include <unistd.h>

#include <edgefuse/core/environment.h>

namespace edgefuse::detail {

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::filesystem::path cache_root() {
  using std::filesystem::path;
  if (const auto chosen = environment("EDGEFUSE_CACHE")) return *chosen;
  if (const auto caches = environment("XDG_CACHE_HOME")) return path(*caches) / "edgefuse";
  if (const auto home = environment("HOME")) return path(*home) / ".cache" / "edgefuse";
  return std::filesystem::temp_directory_path() / fmt::format("edgefuse-{}", geteuid());
}

// Not fmt::print, which throws once the terminal or the pipe has closed.
void warn(const std::string& message) { std::fprintf(stderr, "edgefuse: %s\n", message.c_str()); }

}  // namespace edgefuse::detail
