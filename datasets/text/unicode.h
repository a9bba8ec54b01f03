#pragma once

// What the readers of text ask of ICU.

#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace edgefuse::detail {

bool is_ascii(std::string_view bytes);
bool is_utf8(std::string_view bytes);

/// The name of the encoding that ICU is confident of, or "". It is never a Latin code page: ICU
/// tells those apart by the language of running text, which a table does not have.
std::string detected_encoding(std::string_view bytes);

/// UTF-8, or nothing if the bytes are not valid in `encoding`.
std::optional<std::string> decoded(std::string_view bytes, const std::string& encoding);

/// With each accent joined to its letter (NFC), or apart from it (NFD), as macOS stores names.
std::string composed(std::string_view text);
std::string decomposed(std::string_view text);

/// Equal for texts that differ only in letter case, width or composition (NFKC_Casefold).
std::string folded(std::string_view text);

/// The months from 1, by their folded names and abbreviations in Western European languages.
const std::map<std::string, int>& months_by_name();

}  // namespace edgefuse::detail
