#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>
#include <optional>

#include <zlib.h>

#include <edgefuse/core/fail.h>
#include <edgefuse/datasets/detail/huge_pages.h>
#include <edgefuse/datasets/text/other_formats.h>
#include <edgefuse/datasets/text/text_file.h>
#include <edgefuse/datasets/text/unicode.h>

namespace edgefuse::detail {
namespace {

constexpr unsigned kChunk = 1U << 20U;
// Tables shrink by a factor of 3 to 300; deflate's limit is 1,032.
constexpr size_t kMostGrowth = 600;
constexpr size_t kAlwaysInflated = size_t{256} << 20U;

}  // namespace

void check_growth(uint64_t packed, uint64_t unpacked) {
  if (unpacked > kAlwaysInflated && unpacked / kMostGrowth > packed)
    fail("it unpacks to over {} times its size; if that is right, unpack it first", kMostGrowth);
}

std::string as_utf8(std::string bytes, int version) {
  refuse_binary_formats(bytes);
  if (bytes.find('\0') != std::string::npos || !is_utf8(bytes)) {
    std::string encoding = detected_encoding(bytes);
    if (encoding.empty() ||
        (version == 1 && !encoding.starts_with("UTF-16") && !encoding.starts_with("UTF-32")))
      encoding = "windows-1252";
    std::optional<std::string> text = decoded(bytes, encoding);
    if (!text) fail("it begins as {}, but is cut short or damaged", encoding);
    // ICU reads the five bytes that Windows-1252 lacks as control characters.
    const bool is_foreign = encoding == "windows-1252" &&
                            bytes.find_first_of("\x81\x8d\x8f\x90\x9d") != std::string::npos;
    if (is_foreign || text->find('\0') != std::string::npos)
      fail(
          "it is not text in UTF-8, UTF-16 or Windows-1252: save it as UTF-8, with no NUL "
          "characters");
    bytes = std::move(*text);
  }
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.erase(0, 3);
  return bytes;
}

std::string read_text(const std::filesystem::path& path, int version) {
  std::error_code unknown;
  if (std::filesystem::is_directory(path, unknown)) fail("it is a folder");
  // zlib passes a file that is not gzipped through.
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rbe"), gzclose);
  if (!file) fail("{}", std::strerror(errno));
  std::string bytes;
  if (const uintmax_t size = std::filesystem::file_size(path, unknown); !unknown)
    reserve_huge(bytes, size + kChunk);
  int status = Z_OK;
  for (int count = 1; count > 0 && status == Z_OK;) {
    const size_t start = bytes.size();
    bytes.resize(start + kChunk);
    count = gzread(file.get(), &bytes[start], kChunk);
    gzerror(file.get(), &status);  // In zlib 1.3.2, one more read would clear "cut short".
    bytes.resize(start + std::max(count, 0));
    if (!unknown) check_growth(gzoffset(file.get()), start);
  }
  if (status == Z_ERRNO) fail("{}", std::strerror(errno));
  if (status != Z_OK) fail("its gzip data is {}", status == Z_BUF_ERROR ? "cut short" : "damaged");
  return as_utf8(std::move(bytes), version);
}

}  // namespace edgefuse::detail
