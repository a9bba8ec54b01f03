#include <algorithm>
#include <array>
#include <span>

#include <unicode/dtfmtsym.h>
#include <unicode/locid.h>
#include <unicode/normalizer2.h>
#include <unicode/ucnv.h>
#include <unicode/ucsdet.h>
#include <unicode/utf8.h>

#include <edgefuse/core/fail.h>
#include <edgefuse/datasets/text/unicode.h>

namespace edgefuse::detail {
namespace {

// ICU counts in 32 bits, so it gets a file in parts.
constexpr size_t kIcuPart = size_t{1} << 20U;

void check_icu(UErrorCode status) {
  if (status == U_MEMORY_ALLOCATION_ERROR) throw std::bad_alloc();
  if (U_FAILURE(status) != 0) fail("ICU failed with {}", u_errorName(status));
}

std::string normalized(std::string_view text, const icu::Normalizer2* (*form)(UErrorCode&)) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::Normalizer2* normalizer = form(status);
  check_icu(status);
  std::string result;
  icu::StringByteSink<std::string> sink(&result);
  normalizer->normalizeUTF8(0, {text.data(), static_cast<int32_t>(text.size())}, sink, nullptr,
                            status);
  check_icu(status);
  return result;
}

std::map<std::string, int> list_months() {
  using Symbols = icu::DateFormatSymbols;
  std::map<std::string, int> months;
  for (const char* language : {"en", "en_GB", "de", "es", "fr", "it", "nl", "pt"}) {
    UErrorCode status = U_ZERO_ERROR;
    const Symbols symbols(icu::Locale(language), status);
    check_icu(status);
    for (const auto context : {Symbols::FORMAT, Symbols::STANDALONE}) {
      for (const auto width : {Symbols::WIDE, Symbols::ABBREVIATED}) {
        int32_t count = 0;
        const icu::UnicodeString* names = symbols.getMonths(count, context, width);
        for (int month = 0; const icu::UnicodeString& spelling : std::span(names, count)) {
          std::string name;
          std::erase(spelling.toUTF8String(name), '.');
          months.try_emplace(folded(name), ++month);
        }
      }
    }
  }
  return months;
}

}  // namespace

bool is_ascii(std::string_view bytes) {
  unsigned char bits = 0;
  for (const char byte : bytes) bits |= static_cast<unsigned char>(byte);
  return bits < 0x80;
}

bool is_utf8(std::string_view bytes) {
  if (is_ascii(bytes)) return true;
  const auto* units = reinterpret_cast<const uint8_t*>(bytes.data());
  UChar32 letter = 0;
  // NOLINTNEXTLINE(bugprone-inc-dec-in-conditions): in ICU's macro.
  for (size_t at = 0; at < bytes.size() && letter >= 0;) U8_NEXT(units, at, bytes.size(), letter);
  return letter >= 0;
}

std::string detected_encoding(std::string_view bytes) {
  constexpr int32_t kConfident = 50;
  constexpr std::array<std::string_view, 7> kLatinOrUtf8{
      "ISO-8859-1",   "ISO-8859-2",   "ISO-8859-9", "windows-1250",
      "windows-1252", "windows-1254", "UTF-8"};
  const std::span<const char> start = bytes.substr(0, kIcuPart);
  const auto length = static_cast<int32_t>(start.size());
  UErrorCode status = U_ZERO_ERROR;
  if (const char* marked = ucnv_detectUnicodeSignature(start.data(), length, nullptr, &status))
    return marked;
  const icu::LocalUCharsetDetectorPointer detector(ucsdet_open(&status));
  ucsdet_setText(detector.getAlias(), start.data(), length, &status);
  int32_t count = 0;
  const UCharsetMatch** matches = ucsdet_detectAll(detector.getAlias(), &count, &status);
  for (const UCharsetMatch* match : std::span(matches, count)) {
    const std::string_view name = ucsdet_getName(match, &status);
    if (ucsdet_getConfidence(match, &status) >= kConfident &&
        std::ranges::count(kLatinOrUtf8, name) == 0)
      return std::string(name);
  }
  return "";
}

std::optional<std::string> decoded(std::string_view bytes, const std::string& encoding) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUConverterPointer from(ucnv_open(encoding.c_str(), &status));
  const icu::LocalUConverterPointer to(ucnv_open("UTF-8", &status));
  ucnv_setToUCallBack(from.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &status);
  check_icu(status);
  std::array<UChar, 1024> pivot{};
  UChar *pivot_read = pivot.data(), *pivot_written = pivot.data();
  std::string text;
  for (size_t start = 0; start < bytes.size(); start += kIcuPart) {
    const std::string_view part = bytes.substr(start, kIcuPart);
    const size_t done = text.size();
    text.resize(done + 4 * (part.size() + 4));
    const char* source = part.data();
    char* target = &text[done];
    ucnv_convertEx(to.getAlias(), from.getAlias(), &target, text.data() + text.size(), &source,
                   source + part.size(), pivot.data(), &pivot_read, &pivot_written,
                   pivot.data() + pivot.size(), /*reset=*/0,
                   /*flush=*/static_cast<UBool>(start + part.size() == bytes.size()), &status);
    if (U_FAILURE(status) != 0) return std::nullopt;
    text.resize(target - text.data());
  }
  return text;
}

std::string composed(std::string_view text) {
  return normalized(text, icu::Normalizer2::getNFCInstance);
}

std::string decomposed(std::string_view text) {
  return normalized(text, icu::Normalizer2::getNFDInstance);
}

std::string folded(std::string_view text) {
  return normalized(text, icu::Normalizer2::getNFKCCasefoldInstance);
}

const std::map<std::string, int>& months_by_name() {
  static const std::map<std::string, int> months = list_months();
  return months;
}

}  // namespace edgefuse::detail
