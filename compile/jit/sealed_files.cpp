#include <algorithm>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <sstream>
#include <utility>

#include <fmt/format.h>

#include <edgefuse/compile/jit/sealed_files.h>
#include <edgefuse/core/kernels/scalar_math.h>

namespace edgefuse::detail {
namespace {

constexpr size_t kDigestLength = 32;

}  // namespace

// 128 bits, against accidents only: it does not tell who wrote a file.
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

std::optional<std::string> read_sealed(const std::filesystem::path& file) {
  const std::string whole = read_whole(file);
  if (whole.size() <= kDigestLength) return std::nullopt;
  std::string bytes = whole.substr(0, whole.size() - kDigestLength);
  return whole.ends_with(digest(bytes)) ? std::optional(std::move(bytes)) : std::nullopt;
}

std::string read_whole(const std::filesystem::path& file) {
  std::ostringstream bytes;
  bytes << std::ifstream(file, std::ios::binary).rdbuf();
  return std::move(bytes).str();
}

}  // namespace edgefuse::detail
