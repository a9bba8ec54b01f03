#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <string_view>

namespace edgefuse::detail {

/// What a cell's text is worth if the decimal mark is a point, and if it is a comma. NaN where it
/// is no number. The other mark, spaces and apostrophes may group thousands.
struct Reading {
  double with_point = NAN;
  double with_comma = NAN;

  bool is_number() const { return !std::isnan(with_point) || !std::isnan(with_comma); }
  /// As "1,234" is.
  bool is_ambiguous() const { return with_point < with_comma || with_point > with_comma; }
  /// The mark that it shows to be the decimal one, or 0.
  char mark() const {
    return std::isnan(with_point) == std::isnan(with_comma) ? '\0'
           : std::isnan(with_comma)                         ? '.'
                                                            : ',';
  }
};

/// It may have an exponent, a currency sign or a percent sign.
Reading read_number(std::string_view text);

/// Of "12", and of what programs make of it: "12.0", "12,0" and "1.2e+01"; and of R's "1e+05".
std::optional<int64_t> whole_number(std::string_view text);

/// Empty, or a word such as NA, NaN or null.
bool means_missing(std::string_view text);

/// Of true, false, yes and no, in any letter case.
std::optional<bool> truth_of(std::string_view text);

}  // namespace edgefuse::detail
