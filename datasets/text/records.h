#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace edgefuse::detail {

/// The delimiter that stands for any run of spaces and tabs.
inline constexpr char kBlanks = ' ';

struct RawCell {
  std::string_view text;  ///< Without the quotes or spaces around it.
  bool has_doubled_quotes = false;

  std::string value() const;
};

/// Splits delimited text into records, passing over those whose cells are all empty.
class Records {
 public:
  Records(std::string_view text, char delimiter, size_t start = 0);

  /// Moves on to the next, unless the text has ended.
  bool next();

  const std::vector<RawCell>& cells() const { return cells_; }
  /// Where in the text this record begins.
  size_t start() const { return start_; }
  /// Whether it begins with #, % or //. So may an id, such as a hashtag.
  bool is_marked() const { return is_marked_; }
  /// Whether it is marked, and cannot be data.
  bool is_comment() const;

 private:
  void read_record();
  bool read_quoted();
  void read_plain();
  void skip_blanks();
  bool at_line_end() const {
    return at_ == text_.size() || text_[at_] == '\n' || text_[at_] == '\r';
  }

  std::string_view text_;
  char delimiter_;
  std::array<bool, 256> ends_a_cell_{};
  size_t start_ = 0;
  size_t at_;
  bool is_marked_ = false;
  std::vector<RawCell> cells_;
};

/// Of a position, from 1.
int64_t line_of(std::string_view text, size_t position);

/// The tab, semicolon, bar, comma or blanks that split the text's first lines most evenly.
char find_delimiter(std::string_view text);

}  // namespace edgefuse::detail
