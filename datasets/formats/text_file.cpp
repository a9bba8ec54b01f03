#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>
#include <optional>

#include <iconv.h>
#include <zlib.h>

#include <edgefuse/core/fail.h>
#include <edgefuse/datasets/detail/huge_pages.h>
#include <edgefuse/datasets/formats/text_file.h>

namespace edgefuse::detail {
namespace {

using namespace std::string_view_literals;

constexpr unsigned kChunk = 1U << 20U;
// Tables shrink by a factor of 3 to 300; deflate's limit is 1,032.
constexpr size_t kMostGrowth = 600;
constexpr size_t kAlwaysInflated = size_t{256} << 20U;

std::optional<std::string> converted(std::string& bytes, const char* encoding) {
  iconv_t opened = iconv_open("UTF-8", encoding);
  if (opened == reinterpret_cast<iconv_t>(-1))
    fail("this system cannot convert its text from {}", encoding);
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
  std::string text(3 * bytes.size(), '\0');
  char* from = bytes.data();
  char* to = text.data();
  size_t unread = bytes.size();
  size_t room = text.size();
  if (iconv(opened, &from, &unread, &to, &room) == static_cast<size_t>(-1)) return std::nullopt;
  text.resize(text.size() - room);
  return text;
}

const char* wide_encoding(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe\0\0"sv)) return "UTF-32LE";
  if (bytes.starts_with("\0\0\xfe\xff"sv)) return "UTF-32BE";
  // Without a mark, the zero bytes of its first two letters show it.
  const auto are_zero = [&](size_t i) {
    return bytes.size() > 3 && bytes[i] == 0 && bytes[i + 2] == 0 && bytes[1 - i] != 0;
  };
  if (bytes.starts_with("\xff\xfe") || are_zero(1)) return "UTF-16LE";
  return bytes.starts_with("\xfe\xff") || are_zero(0) ? "UTF-16BE" : nullptr;
}

bool is_ascii(std::string_view bytes) {
  unsigned char bits = 0;
  for (const char byte : bytes) bits |= static_cast<unsigned char>(byte);
  return bits < 0x80;
}

}  // namespace

void check_growth(uint64_t packed, uint64_t unpacked) {
  if (unpacked > kAlwaysInflated && unpacked / kMostGrowth > packed)
    fail("it unpacks to over {} times its size; if that is right, unpack it first", kMostGrowth);
}

std::string as_utf8(std::string bytes) {
  if (bytes.starts_with("PK\3\4"))
    fail("it is a spreadsheet or a zip archive: save the table as CSV");
  std::optional<std::string> text;
  if (const char* encoding = wide_encoding(bytes)) {
    text = converted(bytes, encoding);
    if (!text) fail("it begins as {}, but is cut short or damaged", encoding);
  } else if (is_ascii(bytes)) {
    text = std::move(bytes);
  } else {
    text = converted(bytes, "UTF-8");
    if (!text) text = converted(bytes, "CP1252");
  }
  if (!text || text->find('\0') != std::string::npos)
    fail("it is not text in UTF-8, UTF-16 or Windows-1252");
  if (text->starts_with("\xef\xbb\xbf")) text->erase(0, 3);
  return std::move(*text);
}

std::string read_text(const std::filesystem::path& path) {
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
  return as_utf8(std::move(bytes));
}

}  // namespace edgefuse::detail
